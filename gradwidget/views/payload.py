"""The data that the front end draws from, packed for an HTML attribute."""

from __future__ import annotations

import base64
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args

from gradwidget.data.patch import LONGEST_ROW, MOST_ROWS, Patch
from gradwidget.data.schema import Curve, ReportData, Term
from gradwidget.views import assets, layers, listing, markdown, terms, training
from gradwidget.views.formatting import clip, clip_name, rounded, shape, status_word
from gradwidget.views.graph.atlas import atlas

View = Literal["findings", "training", "parameters", "graph", "flow", "terms"]
ALL_VIEWS: tuple[View, ...] = get_args(View)
_FEWEST_SPARKLINE_POINTS = 8


@dataclass(frozen=True)
class Limits:
    """How much of a report goes into one output."""

    findings: int = 30
    static_rows: int = 200
    parameters: int = 3000
    sparkline_points: int = 40_000  # of all parameters together
    boxes: int = 5000  # of all graphs together

    def halved(self) -> Limits:
        return Limits(*(max(1, limit // 2) for limit in vars(self).values()))


def pack(report: ReportData, views: Sequence[View], limits: Limits) -> str:
    findings = report.findings[: limits.findings]
    if len(views) > 1:
        is_shown = {"terms": terms.is_worth_showing(report), "training": training.is_worth_showing(report)}
        views = [view for view in views if is_shown.get(view, True)]
    data: dict[str, Any] = {
        "style": assets.stylesheet(),
        "views": views,
        "firstBadStep": report.history.first_bad_step,
        "findings": [
            {
                "code": clip(finding.code, 80),
                "severity": finding.severity,
                "step": finding.step,
                "where": finding.location and clip_name(f"({finding.location})"),
                "markdown": markdown.finding(finding),
                "hasNodes": bool(finding.nodes),
                "newLines": _new_lines(finding.patch),
            }
            for finding in findings
        ],
    }
    if "training" in views:
        data["training"] = [
            {"title": clip(title, 160), "curves": [_curve(each) for each in curves]}
            for title, curves in training.plots(report)
        ]
    if "parameters" in views:
        data["table"] = _table(report, limits)
    if "graph" in views:
        # The first graph has the problem, and gets a double share.
        share = limits.boxes // (len(report.graphs) + 1)
        data["graphs"] = [
            atlas(graph, findings, share * (1 if index else 2)) for index, graph in enumerate(report.graphs)
        ]
    if "flow" in views:
        data["flow"] = _flow(report)
    if "terms" in views:
        data["terms"] = _terms(report)
    encoded = json.dumps(data, default=vars, separators=(",", ":"), allow_nan=False).encode()
    return base64.b64encode(zlib.compress(encoded)).decode()


def _new_lines(patch: Patch | None) -> list[str]:
    """For each hunk, the text that takes the place of the lines that it shows."""
    hunks = patch.hunks()[:MOST_ROWS] if patch else []
    return ["\n".join(row.text[:LONGEST_ROW] for row in hunk.rows[:MOST_ROWS] if row.sign != "-") for hunk in hunks]


def _curve(curve: Curve) -> dict[str, Any]:
    return {
        "kind": curve.kind,
        "name": clip(curve.name, 160),
        "steps": curve.steps,
        "values": [rounded(value, digits=5) for value in curve.values],  # a loss that barely moves is a symptom
        "chance": rounded(curve.chance),
    }


def _table(report: ReportData, limits: Limits) -> dict[str, Any]:
    listed = listing.most_telling(report, report.parameters, limits.parameters)
    bases = {each.name: name for name, members in listing.frozen_bases(report.parameters).items() for each in members}
    points = max(_FEWEST_SPARKLINE_POINTS, limits.sparkline_points // max(1, len(listed)))
    columns = layers.thinned_columns(report.history, points)
    blame: dict[str, list[int]] = {}
    for index, finding in enumerate(report.findings[: limits.findings]):
        for name in finding.parameters:
            blame.setdefault(name, []).append(index)
    rows = [
        {
            "name": clip_name(parameter.name),
            "otherNames": [clip_name(name) for name in parameter.other_names[:8]],
            "module": clip_name(parameter.module),
            "base": clip_name(bases.get(parameter.name, "")),
            "shape": clip(shape(parameter.shape), 80),
            "status": "huge" if status_word(parameter) == "huge" else parameter.status,
            "reason": clip(parameter.reason or "", 400),
            "norm": rounded(layers.latest_norm(parameter)),
            "history": [rounded(parameter.history[column]) for column in columns if column < len(parameter.history)],
            "zeros": rounded(parameter.zero_share),
            "weight": rounded(parameter.weight_norm),
            "update": rounded(parameter.update_ratio),
            "step": parameter.step,
            "detailStep": parameter.detail_step,
            "dtype": parameter.dtype.removeprefix("torch."),
            "device": parameter.device,
            "optimizer": parameter.optimizer and clip_name(parameter.optimizer),
            "origin": parameter.origin,
            "sharded": parameter.sharded,
            "findings": blame.get(parameter.name, ()),
        }
        for parameter in listed
    ]
    return {
        "summary": listing.summary(report.parameters),
        "prefix": listing.shared_prefix(report.parameters)[:160],
        "rows": rows,
        "steps": [report.history.steps[column] for column in columns],
        "omitted": len(report.parameters) - len(listed),
    }


def _terms(report: ReportData) -> dict[str, Any]:
    parts, omitted = terms.parts(report)
    losses: dict[str, list[dict[str, Any]]] = {}
    for index, term in enumerate(report.terms):
        losses.setdefault(clip(terms.loss_title(term), 300), []).append(
            {
                "name": clip(term.name, 160),
                "where": term.location and clip_name(f"{term.location.file}, line {term.location.line}"),
                "source": term.location and clip(term.location.source.strip(), 300),
                "cells": [_term_cell(report, term, part.states[index]) for part in parts],
            }
        )
    return {
        "parts": [{"name": clip_name(each.name), "optimizer": clip_name(each.optimizer or "")} for each in parts],
        "losses": [{"title": title, "terms": rows} for title, rows in losses.items()],
        "omitted": omitted,
    }


def _term_cell(report: ReportData, term: Term, state: terms.State) -> dict[str, Any]:
    cut = term.cut_at if state == "cut" else None
    return {
        "state": state,
        "words": clip(terms.words(term, state), 200),
        "cut": cut and clip(cut.source.strip(), 300),
        "blamed": cut and any(each.location == cut and each.severity != "note" for each in report.findings),
    }


def _flow(report: ReportData) -> dict[str, Any]:
    flow = layers.gradient_flow(report)
    return {
        "layers": [
            {
                "name": clip_name(layer.name),
                "label": clip_name(layer.label),
                "norm": rounded(layer.norm),
                "history": [rounded(norm) for norm in layer.history],
                "frozen": layer.frozen,
            }
            for layer in flow.layers
        ],
        "isMerged": flow.is_merged,
        "frozen": flow.frozen,
        "prefix": clip_name(flow.prefix[:-1]),
        "steps": flow.steps,
    }
