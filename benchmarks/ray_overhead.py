"""Time one audit through the command, in one process and on a local Ray with the same cores. Start-up is included."""

import subprocess
import sys
from tempfile import TemporaryDirectory

from common import DISTILBERT, TEST_FILES, arguments, timed

import unswap

args = arguments(__doc__, model=DISTILBERT, attack="pwws", n=300)
command = [sys.executable, "-m", "unswap", "audit", args.model, args.data / TEST_FILES["sst2"], "--threat", "stock"]
command += ["--attack", args.attack, "-n", str(args.n)]
for extra in [], ["--ray"]:
    with TemporaryDirectory() as out:
        _, seconds = timed(lambda: subprocess.run([*command, "--out", out, *extra], check=True, capture_output=True))  # noqa: B023
        print(f"{extra or 'one process'}: {seconds:.0f} s, {len(unswap.Audit.load(out).wins)} wins", flush=True)
