import pytest
import torch
from diagnoses import casebook
from recording.long_loop import SHOWS_SAVED
from sameness import checked_and_unchanged, run
from shell import PRELUDE, alarms, fresh_shell

# Nothing in these runs points at the labelled line.
WITHOUT_THEIR_LINE = {
    "late_binding_lambdas_share_the_last_head",
    "latency_benchmark_patches_forward_for_good",
    "resume_with_assign_orphans_the_optimizer",
    "sonar_tower_returns_inside_its_loop",
    "zip_with_short_dropout_list_skips_a_layer",
}
# The line ran while nothing was traced, and the report says how to get it.
NEED_TRACE_ALL = {
    "late_dropout_overwrites_the_tanh_output",
    "lookup_grid_upsampled_for_the_fine_stage",
    "max_norm_guard_first_fires_between_forward_and_backward",
    "resumed_stream_primes_its_state_with_grad_on",
    "triplet_miner_finally_finds_nothing_and_returns_a_constant",
}
NEED_EVERY_CELL_WATCHED = {"exam_pass_model_starts_with_all_zero_weights", "pruning_hook_mask_keeps_nothing"}
# The run looks like that of a healthy program.
ONLY_A_NOTE = {
    "global_pruning_threshold_wipes_out_a_layer",
    "momentum_by_hand_subtracts_twice",
    "refinement_block_dropped_when_its_fade_in_ends",
    "training_resumed_after_loading_recipe",
}
NEED_SAVED_TENSORS = {
    "annealed_assignment_entropy_logs_zero",
    "cloudy_day_has_no_valid_pixels_to_average",
    "growing_pool_leaves_a_last_batch_of_one",
    "handwritten_softmax_overflows_as_the_scale_is_raised",
    "raw_variance_drifts_below_zero",
}
NEED_INDEXING = {
    "averaging_phase_refreshes_batchnorm_and_leaves_grad_off",
    "camera_vector_sliced_into_learning_rate_groups",
    "class_centres_moving_average_keeps_history",
    "dataset_makes_class_labels_float",
    "detector_outputs_sent_through_to_host_helper",
    "edge_weights_rewrapped_as_parameter",
    "fairness_gap_measured_on_hard_decisions",
    "football_ratings_are_plain_zeros",
    "log_likelihood_of_labels_is_minimised",
    "minibatch_slice_asked_for_grad",
    "negatives_bank_refilled_before_backward",
    "pid_gains_flag_misspelled",
    "radius_threshold_learned_through_mask",
    "rollout_recorded_with_the_graph_on",
    "selective_backprop_reuses_its_screening_losses",
    "slice_rescaled_after_forward_in_earlier_cell",
    "tagger_rows_drawn_with_numpy",
    "tone_curve_applied_by_table_lookup",
    "trajectory_written_into_preallocated_tensor",
    "validation_error_with_batch_statistics",
}
# Correct programs with no backward pass that ran to its end, so "healthy" would be a claim without evidence.
WITHOUT_A_VERDICT = {
    "healthy_evaluation_only",
    "healthy_evolution_strategy_feeds_adam",
    "healthy_exceptions_caught_by_the_cell",
    "healthy_forward_mode_directional_derivative",
    "healthy_forward_pass_only",
    "healthy_no_torch_at_all",
    "healthy_vmap_per_sample_gradients",
    "pottery_codes_given_to_numpy_svd",
}


def cases(are_bugs, quick):
    """The cases in the folders that `quick` names run in `make test`."""
    chosen = (case for case in casebook.ALL if bool(case.codes) == are_bugs)
    return [pytest.param(case, id=case.name, marks=[pytest.mark.slow] * (case.folder not in quick)) for case in chosen]


def report_of(case, repaired=False):
    """A long case takes seconds, so only a few of them are also compared with a plain run."""
    program = case.program(repaired)
    return checked_and_unchanged(*program) if case.is_compared else run(*program)[1]


def assert_repaired(case, patch):
    """The proof can follow a checked run, which equals a plain one. A patch that gives the twin needs no run."""
    setup, cell, options = program = case.patched(patch)
    if program != case.program(repaired=True):
        with fresh_shell("%load_ext gradwidget", PRELUDE, *setup) as shell:
            report = shell.check(cell, options)
            proof = shell.run(case.proof)
        assert (report.error, alarms(report), proof.error, bool(proof.value)) == (None, [], None, False), patch.edits


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("case", cases(True, quick=("cases", "fields", "reported")))
def test_bug_gets_its_cause_and_line_and_no_other_alarm(case):
    report = report_of(case)
    assert case.has_raised(report.error), report.error
    if case.name in ONLY_A_NOTE:
        assert {(each.severity, each.code in case.codes) for each in report.findings[:1]} == {("note", True)}, report
        return
    case.skip_if_torch_lacks_the_bug(report)
    if case.name in NEED_INDEXING and torch.__version__ < (2, 4):
        assert any("hides indexing" in gap for gap in report.gaps)
        assert {each.code for each in alarms(report)} <= {*case.codes, "autograd-error"}, report
        pytest.xfail("this version of torch hides indexing from function modes")
    setup, cell, options = case.program()
    if case.name in NEED_TRACE_ALL:
        assert "--trace all" in report.findings[0].what + report.findings[0].fix, report
        _, report = run(setup, cell, "--trace all")
    elif case.name in NEED_EVERY_CELL_WATCHED:
        assert "%gradcheck on" in report.findings[0].what, report
        _, report = run(["%gradcheck on", *setup], cell, options)
    assert len(alarms(report)) == 1, report
    first = report.findings[0]
    assert first.code in case.codes, report
    if case.guilty and case.name not in WITHOUT_THEIR_LINE and (SHOWS_SAVED or case.name not in NEED_SAVED_TENSORS):
        assert first.location, report
        assert (first.location.line, first.location.source.strip()) in case.guilty, report
    assert first.what and first.fix and "…" not in first.fix
    assert report.verdict.level == first.severity
    assert "…" not in first.title + first.what
    assert not (first.patch and first.location and first.location.guessed)
    if case.name not in NEED_EVERY_CELL_WATCHED and first.patch:
        assert_repaired(case, first.patch)


@pytest.mark.parametrize("case", cases(True, quick=("cases",)) + cases(False, quick=("cases", "reported")))
def test_repaired_twin_or_correct_program_is_healthy(case):
    report = report_of(case, repaired=bool(case.codes))
    if case.name in NEED_INDEXING and torch.__version__ < (2, 4) and not alarms(report):
        pytest.xfail("this version of torch hides indexing from function modes")
    assert (report.error, alarms(report)) == (None, []), report
    is_unknown = case.name in WITHOUT_A_VERDICT or case.header.get("verdict") == "not-learning"
    assert report.verdict.level == ("unknown" if is_unknown else "healthy"), report
