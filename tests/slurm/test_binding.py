"""xcdctl bind, under real Slurm."""
import json
import os

import pytest

GPUS = ("0000:02:00.0", "0001:02:00.0")


def place_gpus(node, *cpu_lists):
    for bdf, cpus in zip(GPUS, cpu_lists):
        node.control("put", f"sys/bus/pci/devices/{bdf}/local_cpulist", cpus)


@pytest.fixture(scope="module")
def cluster(start_module_cluster):
    """Both APUs are near every real CPU, so that the results are the same on any machine."""
    cluster = start_module_cluster(plugin=[])
    for node in cluster.nodes:
        place_gpus(node, *[",".join(map(str, sorted(os.sched_getaffinity(0))))] * 2)
    return cluster


def report(cluster, script, *options):
    """The line that the script prints in each rank, by rank."""
    lines = cluster.run("srun", "--label", *options, "xcdctl", "bind", "--sysroot", cluster.sysroot, "--",
                        "sh", "-c", script).stdout.splitlines()
    return [text for _, text in sorted((int(line.split(":")[0]), line.split(": ", 1)[1]) for line in lines)]


def test_twelve_ranks_get_the_twelve_partitions(cluster):
    seen = report(cluster, "echo $ROCR_VISIBLE_DEVICES $HIP_VISIBLE_DEVICES",
                  "--mi300-partition=cpx", "-N1", "-n12", "--gres=gpu:2")
    assert seen == [f"{device} 0" for device in range(12)]


def test_each_node_spreads_its_own_ranks(cluster):
    seen = report(cluster, "echo $ROCR_VISIBLE_DEVICES",
                  "--mi300-partition=tpx", "-N2", "-n4", "--ntasks-per-node=2", "--gres=gpu:2")
    assert seen == ["0", "3"] * 2


def test_ranks_that_slurm_confines_to_one_gpu_get_its_partitions(start_cluster):
    cluster = start_cluster(["2xMI300A"], plugin=[], constrain=True)
    script = f"/usr/bin/test -r {cluster.sysroot}/dev/dri/renderD128; echo $? $ROCR_VISIBLE_DEVICES"
    seen = report(cluster, script, "--mi300-partition=tpx", "-n6", "--gres=gpu:2", "--ntasks-per-gpu=3")
    assert sorted(seen) == [f"{gpu} {partition}" for gpu in range(2) for partition in range(3)]


@pytest.mark.skipif(not {0, 1} <= os.sched_getaffinity(0), reason="needs CPUs 0 and 1")
def test_ranks_end_up_on_the_real_cpu_near_their_gpu(start_cluster):
    cluster = start_cluster(["2xMI300A:cpx"], cpus=os.cpu_count(), slurm_conf=["TaskPlugin=task/affinity"])
    place_gpus(cluster.nodes[0], 1, 0)
    script = "echo $ROCR_VISIBLE_DEVICES $(grep Cpus_allowed_list /proc/self/status)"

    for binding in ("none", "mask_cpu:0x1,0x2", "map_cpu:0,1"):
        seen = report(cluster, script, "-n2", "--partition=whole", f"--cpu-bind={binding}")
        assert sorted(seen) == ["0 Cpus_allowed_list: 1", "6 Cpus_allowed_list: 0"], binding


def test_the_script_that_advise_prints(cluster):
    document = json.loads(cluster.run("xcdctl", "advise", "--json", "--sim", "2xMI300A", "--ranks-per-node", 6,
                                      "--memory-per-rank", "35GiB").stdout)
    program = f"--sysroot {cluster.sysroot} -- printenv ROCR_VISIBLE_DEVICES"
    job = cluster.submit("\n".join(document["script"]).replace("-- PROGRAM", program))
    assert cluster.finish(job) == "COMPLETED"
    assert sorted(line for line in cluster.output(job).splitlines() if line.isdigit()) == list("012345")
