"""Each view of a report as an ipywidget of its own. Set `report` on one, and it redraws."""

from gradwidget.views.widget import ReportView

__all__ = ["Findings", "GradientFlow", "GraphView", "LossTerms", "ParameterTable", "Training"]


class Findings(ReportView):
    """The findings, each with its lines, its explanation and its fix."""

    _views = ("findings",)


class Training(ReportView):
    """Each loss with its line of chance, and the learning rates beneath. Set `step` to read their values there."""

    _views = ("training",)


class ParameterTable(ReportView):
    """Every parameter with its gradient, by module. Set `step` to see the norms of an earlier step."""

    _views = ("parameters",)


class GraphView(ReportView):
    """The backward graph, folded by module and open on the problem."""

    _views = ("graph",)


class GradientFlow(ReportView):
    """Gradient norms by layer and by step. Set `step` to see the norms of an earlier step."""

    _views = ("flow",)


class LossTerms(ReportView):
    """What trains what: the terms of each loss against the model's parts, and the optimizer that steps each part."""

    _views = ("terms",)
