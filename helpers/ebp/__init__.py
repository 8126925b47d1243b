"""Energy-Based Processes (Yang, Dai, Dai and Schuurmans, 2020): distributions over sets."""
