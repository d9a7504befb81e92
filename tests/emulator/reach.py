"""What a server's calls have left out, by the compiler's own list of what there is."""

import json
import re
import shutil
import subprocess


def kernels_not_launched(emulator):
    symbols = subprocess.check_output(["nm", "--demangle", emulator.server], text=True)
    kernel = r"^(\w+) t ((?:void )?physaug::cuda::\(anonymous namespace\)::\w+_kernel[<(].*\))$"
    kernels = {int(address, 16): name for address, name in re.findall(kernel, symbols, re.M)}
    launched = emulator.launched_kernels()
    assert launched <= kernels.keys()
    return sorted(name for address, name in kernels.items() if address not in launched)


def functions_of_the_loops(emulator, level, folder):
    """Each instance of each function of csrc/cpu, and whether it ran. `folder` has the counts."""
    emulator.close()
    name = f"loops.cpp.{level}"
    [counts] = folder.rglob(f"{name}.gcda")
    shutil.copy(emulator.server.with_name(f"{name}.gcno"), counts.parent)
    report = subprocess.check_output(["gcov", "--json-format", "--stdout", counts], cwd=folder)
    return [
        (file["file"].rpartition("/")[2], x["start_line"], x["demangled_name"], x["execution_count"])
        for file in json.loads(report)["files"]
        if "/csrc/cpu/" in file["file"]
        for x in file["functions"]
    ]
