"""Time audits under an earlier release and under this code, in turn, on the same texts. Loading is left out.

--release is the `src` folder of that release. A job is MODEL:SET:ATTACK:THREAT:TEXTS, with :REPAIR if it has one. MODEL
is `distilbert` or a folder of --victims, and the ATTACK `suite` is each side's default. It resumes.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from common import DISTILBERT, TEST_FILES, arguments, kept, share

# Only what both releases export. Each run has a process of its own, so that its peak memory is its own.
AUDIT = """
import json, resource, sys, unswap
audit = unswap.audit(**json.loads(sys.argv[1]))
fallen = {outcome.row for outcome in audit.outcomes if outcome.outcome in ("broken", "wrong")}
print(json.dumps({
    "seconds": audit.summary["seconds"],
    "left": [row not in fallen for row in sorted({outcome.row for outcome in audit.outcomes})],
    "gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
    "attacks": {name: [own["broken"], round(own["seconds"], 1)] for name, own in audit.summary["attacks"].items()},
    "wins": [[win.label, win.adversarial_text, [[edit.old, edit.new] for edit in win.edits]] for win in audit.wins],
}))
"""

args = arguments(
    __doc__,
    release=None,
    victims=None,
    jobs=["sst2:sst2:textfooler:stock:200", "sst2:sst2:pwws:stock:200", "distilbert:sst2:suite:natural:200"],
    out=Path("runs/versus-release"),
)


def run(source, job):
    model, name, attack, threat, n, *repair = job.split(":")
    options = {
        "model": DISTILBERT if model == "distilbert" else str(args.victims / model),
        "data": str(args.data / TEST_FILES[name]),
        "attacks": None if attack == "suite" else [attack],
        "threat": threat,
        "n": int(n),
        "repair": repair[0] if repair else None,
        "under": str(args.out),
    }
    environment = os.environ | {"PYTHONPATH": str(source)}
    return json.loads(subprocess.check_output([sys.executable, "-c", AUDIT, json.dumps(options)], env=environment))


def measured(side, source, job):
    found = kept(args.out / f"{job.replace(':', '-')}.{side}.json", lambda: run(source, job))
    print(f"  {side}: {found['seconds']:.0f} s, {found['gigabytes']:.2f} GB, leaves {share(found['left'])}")
    print(f"    wins and seconds: {found['attacks']}", flush=True)
    return found


for job in args.jobs:
    print(job)
    old = measured("release", args.release, job)
    new = measured("now", Path(__file__).parents[1] / "src", job)
    pairs = list(zip(old["left"], new["left"], strict=True))
    print(f"  {old['seconds'] / new['seconds']:.2f} times as fast;", end=" ")
    print(f"{pairs.count((False, True))} fall only to the release, {pairs.count((True, False))} only now", flush=True)
