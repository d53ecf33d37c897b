"""The instructions that the kernels run to judge one moving window and to sign it, on each processor.

They are counted under unicorn and qemu, and leave out the bytecode between the kernels. No ESP32 is emulated
whole, so these are not cycles.
"""

from machine_code import kernels, machines, workloads

_PROCESSORS = {
    kernels.THUMB: "Pico, shipped",
    "armv6m": "Pico, portable",
    "xtensawin": "ESP32 and S3 (Xtensa)",
    "rv32imc": "ESP32-C3 and C6 (RISC-V)",
}


def run(source):
    parts = {"laws": workloads.one_window, "signature": workloads.one_signature}
    calls = {part: workloads.record(source, workload) for part, workload in parts.items()}
    counts = {}
    print(f"{'Millions of instructions':28}{'laws':>8}{'signature':>11}")
    for target, name in _PROCESSORS.items():
        compiled = kernels.compiled(source, target)
        if target == kernels.THUMB:  # a kernel with no twin runs as viper there too
            rest = {
                key: one for key, one in kernels.compiled(source, "armv6m").items() if key not in compiled
            }
        counts[target] = own = {}
        for part, made in calls.items():
            own[part] = machines.run(target, compiled, made, count=True).total()
            if target == kernels.THUMB:
                own[part] += machines.run("armv6m", rest, made, count=True).total()
        print(f"{name:28}{own['laws'] / 1e6:8.2f}{own['signature'] / 1e6:11.2f}", flush=True)
    return counts
