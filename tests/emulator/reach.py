"""What a server's calls have left out, by the compiler's own list of what there is."""

import json
import re
import shutil
import subprocess
from collections import Counter


def kernels_not_launched(emulator):
    symbols = subprocess.check_output(["nm", "--demangle", emulator.server], text=True)
    kernel = r"^(\w+) t ((?:void )?physaug::cuda::\(anonymous namespace\)::\w+_kernel[<(].*\))$"
    kernels = {int(address, 16): name for address, name in re.findall(kernel, symbols, re.M)}
    launched = emulator.launched_kernels()
    assert launched <= kernels.keys()
    return sorted(name for address, name in kernels.items() if address not in launched)


def functions_not_run(emulator, level, folder):
    """Those of csrc/cpu, where a template counts once. `folder` has gcov's counts."""
    emulator.close()
    name = f"loops.cpp.{level}"
    [counts] = folder.rglob(f"{name}.gcda")
    shutil.copy(emulator.server.with_name(f"{name}.gcno"), counts.parent)
    report = subprocess.check_output(["gcov", "--json-format", "--stdout", counts], cwd=folder)
    calls = Counter()
    for file in json.loads(report)["files"]:
        for function in file["functions"] if "/csrc/cpu/" in file["file"] else []:
            calls[f"{file['file']}:{function['start_line']}"] += function["execution_count"]
    assert len(calls) > 100
    return sorted(place for place, count in calls.items() if not count)
