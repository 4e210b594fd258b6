"""`psybuild cache`."""

import argparse

from psybuild.cache.store import Store, parse_size
from psybuild.errors import PsybuildError, counted


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", nargs="?", choices=("show", "clear"), default="show", help="(default: show)")
    parser.add_argument("--clear", action="store_true", help="the same as the action clear")
    parser.add_argument("--max-size", metavar="SIZE", help="set the cache's limit, such as 500M or 2G, and evict to it")


def run(args: argparse.Namespace) -> int:
    store = Store()
    if args.max_size:
        store.set_limit(parse_size(args.max_size))
    if args.clear or args.action == "clear":
        store.trim(0)
        if left := len(store.entries()):
            raise PsybuildError(f"cannot remove {counted(left, 'result')}; is the cache read-only?", store.directory)
    entries = store.entries()
    print(f"directory: {store.directory}")
    print(f"results:   {len(entries)}")
    print(f"size:      {_size(sum(size for _, size, _ in entries))}")
    print(f"limit:     {_size(store.limit)}")
    return 0


def _size(amount: int) -> str:
    if amount >= 10**9:
        return f"{amount / 10**9:.1f} GB"
    if amount >= 10**6:
        return f"{amount / 10**6:.1f} MB"
    return f"{amount / 1000:.1f} kB"
