"""Every rule's example, written in other ways: the same finding, and a patch that works or none."""

import ast
import random
from functools import cache

import pytest
import torch
from shell import PRELUDE, fresh_shell

from gradwidget.data.patch import applied
from gradwidget.rules import all_rules

ALIASES = """import torch as th
import torch.nn as layers
import torch.nn.functional as functions
from torch import no_grad as calmly
from contextlib import nullcontext
from functools import partial
def count_grad_calls(function):
    return function"""
_NAMES = {"torch": "th", "nn": "layers", "F": "functions", "nn.functional": "functions", "torch.no_grad": "calmly"}
_STATEMENTS = (ast.Assign, ast.AugAssign, ast.Expr)


class Aliases(ast.NodeTransformer):
    def visit(self, node):
        if isinstance(node, (ast.Name, ast.Attribute)) and ast.unparse(node) in _NAMES:
            return ast.Name(_NAMES[ast.unparse(node)])
        return self.generic_visit(node)


class Keywords(ast.NodeTransformer):
    def visit_Call(self, call):
        self.generic_visit(call)
        name = ast.unparse(call.func)
        if name.endswith(("_loss", "entropy")) and len(call.args) == 2:
            call.keywords[:0] = [ast.keyword(*each) for each in zip(("input", "target"), call.args, strict=True)]
            call.args = []
        for each in call.keywords if name.rpartition(".")[2] in ("sum", "mean", "softmax", "argmax") else ():
            each.arg = "axis" if each.arg == "dim" and "functional" not in name else each.arg
        return call


class Partials(ast.NodeTransformer):
    def visit_Call(self, call):
        self.generic_visit(call)
        if call.keywords and ast.unparse(call.func).startswith(("torch.", "nn.", "F.")):
            return ast.Call(ast.Call(ast.Name("partial"), [call.func], call.keywords), call.args, [])
        return call


class SeveralItems(ast.NodeTransformer):
    def visit_With(self, block):
        self.generic_visit(block)
        block.items.insert(random.randrange(2), ast.withitem(ast.Call(ast.Name("nullcontext"), [], [])))
        return block


class Decorators(ast.NodeTransformer):
    def visit_FunctionDef(self, function):
        self.generic_visit(function)
        function.decorator_list.append(ast.Name("count_grad_calls"))
        return function


class Lambdas(ast.NodeTransformer):
    def visit_Expr(self, statement):
        if ast.unparse(statement).endswith((".backward()", ".step()")) and "super" not in ast.unparse(statement):
            return ast.parse(f"(lambda: {ast.unparse(statement)})()").body[0]
        return statement


class Brackets(ast.NodeTransformer):
    def visit_Call(self, call):
        self.generic_visit(call)
        call.args = [each if isinstance(each, ast.Starred) else self._bracketed(each) for each in call.args]
        return call

    def visit_Assign(self, statement):
        self.generic_visit(statement)
        statement.value = self._bracketed(statement.value)
        return statement

    def _bracketed(self, node):
        return ast.Name(f"({ast.unparse(node)})") if random.random() < 0.7 else node


class TwoOnALine(ast.NodeTransformer):
    def generic_visit(self, node):
        super().generic_visit(node)
        body = []
        for each in node.body if isinstance(getattr(node, "body", None), list) else ():
            if body and isinstance(each, _STATEMENTS) and isinstance(body[-1], _STATEMENTS) and random.random() < 0.7:
                each = ast.Expr(ast.Name(f"{ast.unparse(body.pop())}; {ast.unparse(each)}"))
            body.append(each)
        if body:
            node.body = body
        return node


SPELLINGS = (Aliases, Keywords, Partials, SeveralItems, Decorators, Lambdas, Brackets, TwoOnALine)


def respelt(program, spelling):
    random.seed(0)
    return ast.unparse(ast.fix_missing_locations(spelling().visit(ast.parse(program))))


def programs():
    for code, rule in all_rules().items():
        program = ast.unparse(ast.parse(rule.program(repaired=False)))
        for spelling in SPELLINGS:
            if (text := respelt(program, spelling)) != program:
                yield pytest.param(rule, text, id=f"{code}-{spelling.__name__}")


def patched(rule, program):
    with fresh_shell("%load_ext gradwidget", PRELUDE, ALIASES) as shell:
        finding = shell.check(program, rule.arguments).findings[0]
    assert finding.code == rule.code, program
    return finding.patch and "\n".join(applied(["%%gradcheck", *program.split("\n")], finding.patch.edits)[1:])


def outcome(program):
    """What plain PyTorch makes of it: the weights and gradients of every model, and of every leaf."""
    with fresh_shell(PRELUDE, ALIASES) as shell:
        assert shell.run(program).error is None, program
        values = [value for name, value in sorted(shell.variables.items()) if not name.startswith("_")]
        leaves = [each for value in values if isinstance(value, torch.nn.Module) for each in value.parameters()]
        leaves += [each for each in values if isinstance(each, torch.Tensor) and each.is_leaf and each.requires_grad]
        return repr([(each.tolist(), each.grad is not None and each.grad.tolist()) for each in leaves])


@cache
def outcome_of_the_usual_patch(code):
    rule = all_rules()[code]
    return outcome(patched(rule, rule.program(repaired=False)) or rule.program(repaired=True))


@pytest.mark.parametrize(("rule", "program"), list(programs()))
def test_another_spelling_gets_the_same_finding_and_no_wrong_patch(rule, program):
    if mended := patched(rule, program):
        assert outcome(mended) == outcome_of_the_usual_patch(rule.code), mended
