"""The `spen` command. Each subcommand imports what it needs, so that `--help` is instant."""

import argparse
import json
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from helpers.errors import InputError, TrainingError

DATASET_HELP = "open (embedded), dafont (the paper's) or a folder of fonts; default: open"


def _setting(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"write NAME=VALUE, not {text!r}")
    from helpers.settings import parse_yaml

    return name.strip(), parse_yaml(f"[{value}]" if "," in value and "[" not in value else value)


def _cell(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"(\d+)(?:\s*[xX]\s*(\d+))?", text.strip())):
        raise argparse.ArgumentTypeError(f"write WIDTHxHEIGHT, such as 8x8, not {text!r}")
    return int(found[1]), int(found[2] or found[1])


def _complete(args: argparse.Namespace) -> None:
    from helpers.designer.drawing import read_drawing
    from helpers.fonts.export import check_targets

    for path in args.output:
        check_targets(path, args.input, args.overwrite)
    reading = {name: getattr(args, name) for name in ("size", "cell", "spacing", "gap")}
    drawing = read_drawing(args.input, args.chars, **reading)

    from helpers.designer.completion import complete_font  # after bad input has been refused
    from helpers.models import load_model

    model = load_model(args.model, kind="designer")
    done = complete_font(drawing, family=args.family, seed=args.seed, model=model)
    written = [
        file
        for path in dict.fromkeys(args.output)
        for file in done.save(path, overwrite=args.overwrite)
    ]
    spacing, size = "monospaced" if drawing.monospaced else "proportional", done.font.size
    print(*drawing.notes, f"Wrote {', '.join(map(str, written))}", sep="\n")
    print(f"{done.font.family}: {len(done.doubt)} glyphs generated, {spacing} (see --spacing).")
    print(f"Native size: {size} px. It is sharp at that size and at whole multiples of it.")
    if done.doubt:
        print(f"Least sure of: {' '.join(done.least_sure())}. Another --seed redraws them.")


def _train(args: argparse.Namespace) -> None:
    from helpers.presets import train

    settings = dict(args.set) | ({} if args.seed is None else {"seed": args.seed})
    record = train(args.preset, args.dataset, args.out, **settings).record
    print(
        f"Ended ({record['ended']}) at step {record['step']} after {record['seconds']:.0f} s, with "
        f"a best validation score of {record['validation']:.2f}. The model is in {args.out}."
    )


def _evaluate(args: argparse.Namespace) -> None:
    from helpers.fonts.datasets import load_fonts
    from helpers.hardware import default_device
    from helpers.models import load_model
    from helpers.spen.evaluation import evaluate

    model = load_model(args.model, default_device(), kind="letters")
    glyphs = load_fonts(args.dataset).require(args.split).glyphs
    summary = evaluate(model, glyphs, args.masks, seed=args.seed, progress=True).summary()
    if args.json:
        print(json.dumps(summary))
        return
    print("visible    mean  median  lowest highest")
    for count, *values in zip(
        *(summary[k] for k in ("counts", "curve", "median", "lowest", "highest"))
    ):
        print(f"{count:7}", *(f"{value:7.2f}" for value in values))
    low, high = summary["interval"]
    print(f"Mean IoU {summary['iou']:.2f} (95% interval over {len(glyphs)} fonts: {low} to {high})")


def _reproduce(args: argparse.Namespace) -> None:
    from helpers.studies import reproduce

    print(f"The table is {reproduce(args.name, args.out, args.dataset, args.reduced)}")


def _sweep(args: argparse.Namespace) -> None:
    from helpers.sweep import sweep

    table, failures = sweep(args.grid, args.out, args.scheduler)
    print(f"The table is {table}")
    if failures:
        sys.exit("\n".join(["These runs failed; the same command retries them:", *failures]))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("spen", description="Complete data with energy networks.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(run: Any, summary: str) -> Any:
        sub = commands.add_parser(run.__name__.strip("_"), help=summary, description=summary)
        sub.set_defaults(run=run)
        return sub.add_argument

    add = command(_complete, "finish a pixel font from a few drawn glyphs")
    add(
        "input",
        type=Path,
        help="a sheet (PNG, GIF, BMP), a font (TTF, OTF, WOFF2, BDF, PCF) or a saved drawing",
    )
    add(
        "-o",
        "--output",
        type=Path,
        action="append",
        required=True,
        help=".ttf, .otf, .woff2, .bdf, .fnt (with its atlas) or .png (a specimen); repeatable",
    )
    add(
        "--chars",
        help="a sheet's glyphs in reading order (default: AEGRS), or a font's glyphs to keep",
    )
    add("--family", help="the font's name")
    add("--seed", type=int, default=0, help="0 for the best guess, any other for an alternative")
    add("--spacing", choices=("auto", "mono", "proportional"), default="auto")
    add("--gap", type=int, help="blank columns between glyphs")
    add("--cell", type=_cell, metavar="WxH", help="a sheet's grid, if its glyphs touch")
    add("--size", type=int, help="pixels to the em for a smooth font; default: 16")
    add("--model", default="designer", help="a designer model of your own")
    add("--overwrite", action="store_true", help="replace existing output files")

    add = command(_train, "train a model; the same command resumes an interrupted run")
    add(
        "--preset",
        default="fast",
        help="fast, paper, paper-adamw, autoencoder, best, designer, inpainter, pixel-process "
        "or cloud-process",
    )
    add("--dataset", help="by default the embedded data; for fonts also dafont or a folder")
    add("--out", type=Path, required=True, help="the folder for the checkpoint and the model")
    add("--seed", type=int)
    add(
        "--set",
        type=_setting,
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="change a setting; repeatable",
    )

    add = command(_evaluate, "score a model by the paper's protocol")
    add("model", help="a shipped name, a model file or a training folder")
    add("--dataset", default="open", help=DATASET_HELP)
    add("--split", choices=("train", "validation", "test"), default="test")
    add(
        "--masks",
        type=int,
        default=10,
        help="masks for each font and count; default: 10, paper: 100",
    )
    add("--seed", type=int, default=0)
    add("--json", action="store_true", help="print every figure as JSON")

    add = command(_reproduce, "make one of the committed result tables anew")
    add("name", help="the table; docs/results.md lists them")
    add("--out", type=Path, default=Path("results/tables"), help="default: results/tables")
    add("--dataset", help="in place of the table's own")
    add("--reduced", action="store_true", help="narrow networks and short runs, for a CPU")

    add = command(_sweep, "run a notebook over a grid of parameters")
    add("grid", type=Path, help="a YAML file; see docs/sweeps.md")
    add("--out", type=Path, help="default: results/ and the grid's name")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    return parser


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        args = _parser().parse_args(arguments)
        args.run(args)
    except (InputError, TrainingError, OSError) as error:
        sys.exit(f"spen: {error}")
    except KeyboardInterrupt:
        print("spen: Interrupted. The same command resumes training and sweeps.", file=sys.stderr)
        sys.exit(130)


if __name__ == "__main__":
    main()
