"""Structured Prediction Energy Networks and their baselines."""
