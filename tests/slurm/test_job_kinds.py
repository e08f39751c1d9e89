"""Jobs without GPUs, jobs that submit jobs, arrays and heterogeneous jobs."""
import pytest
from scenario import CPX, TPX, assert_at_rest, assert_sees, batch, probes, srun, start

pytestmark = pytest.mark.plugin


@pytest.fixture(scope="module")
def shared_cluster(start_module_cluster):
    return start(start_module_cluster, constrain=True)


@pytest.fixture
def cluster(shared_cluster):
    yield shared_cluster
    assert_at_rest(shared_cluster)


def test_without_gpus_the_option_only_warns(cluster):
    writes = [node.writes() for node in cluster.nodes]
    result = cluster.run("srun", "-N1", "-n2", CPX, "probe")
    assert result.stderr.count("the job has no GPU here, so --mi300-partition does nothing") == 1
    assert [(probe["modes"], probe["devices"]) for probe in probes(result.stdout)] == [(["SPX", "SPX"], [])] * 2
    assert [node.writes() for node in cluster.nodes] == writes


def test_a_nested_job_inherits_the_option_unless_it_has_its_own(cluster):
    submit = "sbatch --parsable --wrap=probe"
    script = cluster.write("work/own.sh", f"#!/bin/sh\n#SBATCH --gres=gpu:2 {TPX}\nprobe\n")
    jobs = batch(cluster, f"{submit} --gres=gpu:1; sbatch --parsable {script}; {submit}", "--gres=gpu:1", CPX).split()
    assert [cluster.finish(job) for job in jobs] == ["COMPLETED"] * 3
    [inherited], [own], [without] = (probes(cluster.output(job)) for job in jobs)
    assert_sees(inherited, "CPX", int(inherited["devices"][0][0]))
    assert_sees(own, "TPX", 0, 1)
    assert (without["rocr"], without["hip"]) == (None, None) and "has no GPU here" in cluster.output(jobs[2])


def test_each_element_of_an_array(cluster):
    job = cluster.submit("probe", "--array=1-6", "--gres=gpu:1", TPX)
    for element in (f"{job}_{number}" for number in range(1, 7)):
        assert cluster.finish(element) == "COMPLETED"
        [probe] = probes(cluster.output(element))
        assert_sees(probe, "TPX", int(probe["devices"][0][0]))


def test_each_component_of_a_heterogeneous_job(cluster):
    script = f"""#SBATCH --nodelist=n1 --gres=gpu:2 {CPX}
#SBATCH hetjob
#SBATCH --nodelist=n2 --gres=gpu:1 {TPX}
probe; srun --het-group=0 probe; srun --het-group=1 probe; srun probe : probe"""
    job = cluster.submit(script)
    assert cluster.finish(f"{job}+0") == "COMPLETED", cluster.output(job)
    seen = probes(cluster.output(job))
    assert sorted(probe["node"] for probe in seen) == ["n1"] * 3 + ["n2"] * 2, cluster.output(job)
    for probe in seen:
        assert_sees(probe, *(("CPX", 0, 1) if probe["node"] == "n1" else ("TPX", 0)))
    assert "n2: this component of the job asked for TPX, which holds here, not the step's CPX" in cluster.output(job)


def test_a_heterogeneous_srun_with_a_component_without_gpus(cluster):
    without, split = srun(cluster, "--nodelist=n1", "probe", ":", "--nodelist=n2", "--gres=gpu:2", TPX)
    assert (without["modes"], without["devices"]) == (["SPX", "SPX"], [])
    assert_sees(split, "TPX", 0, 1)
