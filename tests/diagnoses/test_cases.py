import pytest
import torch
from diagnoses import casebook
from recording.long_loop import SHOWS_SAVED
from sameness import checked_and_unchanged
from shell import PRELUDE, alarms, fresh_shell

BUGS = [pytest.param(case, id=case.name) for case in casebook.ALL if case.codes]
HEALTHY = [pytest.param(case, id=case.name) for case in casebook.ALL if not case.codes]
# Nothing in these runs points at the labelled line.
WITHOUT_THEIR_LINE = {
    "late_binding_lambdas_share_the_last_head",
    "latency_benchmark_patches_forward_for_good",
    "resume_with_assign_orphans_the_optimizer",
    "sonar_tower_returns_inside_its_loop",
    "zip_with_short_dropout_list_skips_a_layer",
}
# The run looks like that of a healthy program.
ONLY_A_NOTE = {"global_pruning_threshold_wipes_out_a_layer", "refinement_block_dropped_when_its_fade_in_ends"}
NEED_SAVED_TENSORS = {
    "cloudy_day_has_no_valid_pixels_to_average",
    "growing_pool_leaves_a_last_batch_of_one",
    "handwritten_softmax_overflows_as_the_scale_is_raised",
    "max_norm_guard_first_fires_between_forward_and_backward",
    "raw_variance_drifts_below_zero",
}
NEED_INDEXING = {
    "camera_vector_sliced_into_learning_rate_groups",
    "detector_outputs_sent_through_to_host_helper",
    "edge_weights_rewrapped_as_parameter",
    "fairness_gap_measured_on_hard_decisions",
    "football_ratings_are_plain_zeros",
    "minibatch_slice_asked_for_grad",
    "negatives_bank_refilled_before_backward",
    "pid_gains_flag_misspelled",
    "selective_backprop_reuses_its_screening_losses",
    "slice_rescaled_after_forward_in_earlier_cell",
    "tone_curve_applied_by_table_lookup",
    "trajectory_written_into_preallocated_tensor",
}


def shows(case):
    setup, cell, _ = case.program()
    with fresh_shell(PRELUDE, *setup, cell) as shell:
        proof = shell.run(case.proof)
    assert proof.error is None
    return bool(proof.value)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("case", BUGS)
def test_bug_gets_its_cause_and_line(case):
    report = checked_and_unchanged(*case.program())
    if case.name in ONLY_A_NOTE:
        assert {(each.severity, each.code in case.codes) for each in report.findings} == {("note", True)}, report
        return
    if not alarms(report) and case.proof and not shows(case):
        pytest.skip("this version of torch does not have the bug")
    if case.name in NEED_INDEXING and torch.__version__ < (2, 4):
        assert any("hides indexing" in gap for gap in report.gaps)
        pytest.xfail("this version of torch hides indexing from function modes")
    assert alarms(report), report
    first = report.findings[0]
    assert first.code in case.codes, report
    if case.guilty and case.name not in WITHOUT_THEIR_LINE and (SHOWS_SAVED or case.name not in NEED_SAVED_TENSORS):
        assert first.location, report
        assert (first.location.line, first.location.source.strip()) in case.guilty, report
    assert first.what and first.fix
    assert report.verdict.level == first.severity


@pytest.mark.parametrize("case", BUGS)
def test_repaired_twin_is_quiet(case):
    report = checked_and_unchanged(*case.program(repaired=True))
    assert not alarms(report), report


@pytest.mark.parametrize("case", HEALTHY)
def test_healthy_program_is_quiet(case):
    report = checked_and_unchanged(*case.program())
    assert not alarms(report), report
