"""Keeps a value in torch where the source made a Python number or a NumPy array of it on its way to the loss."""

import ast
from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Literal, NoReturn

from gradwidget.data.operations import CONSTRUCTORS
from gradwidget.data.trace import Op
from gradwidget.fixes import order
from gradwidget.fixes.draft import NoPatch
from gradwidget.fixes.editor import Editor, need, of_type
from gradwidget.fixes.plan import Plan
from gradwidget.source.calls import called_name, is_of, last_name, meaning

Kind = Literal["number", "array", "list"]  # what the value was; after the edits, a tensor or a list of tensors

# The functions of `math` and NumPy that torch has with the same arguments and the same result.
_UNARY = "exp expm1 log log1p log2 log10 sqrt sin cos tan tanh sinh cosh asin acos atan arcsin arccos arctan abs square"
_UNARY += " sum mean cumsum diff clip reshape squeeze trace outer linalg.norm linalg.inv linalg.det erf erfc lgamma"
_TWINS = {name: name for name in _UNARY.split()} | {"fabs": "abs", "max": "amax", "min": "amin", "flip": "flip"}
_BINARY = {
    name: name
    for name in ("maximum", "minimum", "matmul", "tensordot", "outer", "pow", "atan2", "hypot", "linalg.solve")
}
_BINARY |= {"power": "pow", "dot": "matmul"}
_METHODS = ("sum", "mean", "reshape", "flatten", "ravel", "squeeze", "clip")
_OF_BOTH = ("shape", "append", "clear")
_RESTORING = {"number": ".item()", "array": ".detach().cpu().numpy()"}


class Translator:
    """Follows the value through the source. Where it is only logged, it is turned back into what it was."""

    def __init__(self, edit: Editor, plan: Plan, sinks: Collection[ast.AST]) -> None:
        """`sinks` are the expressions at which the run shows it to be back in torch."""
        self._edit, self._code, self._plan, self._sinks = edit, edit.code, plan, sinks
        self._followed: dict[ast.AST, bool] = {}
        self._callers: list[ast.AST] = []
        self._are_scalars = True

    def keep(self, exit_: Op) -> None:
        edit, node = self._edit, self._edit.call(exit_.place.site)
        self._callers = [*filter(None, map(self._code.node_at, exit_.place.stack))]
        self._are_scalars = all(not each.shape for each in edit.facts.flow.operands(exit_))
        name = called_name(node)
        if self._is_constructor(node):
            self.construct(node, "list", exit_)
        elif name in ("item", "float", "numpy", "tolist"):
            need(name != "tolist" or self._is_constructor(self._code.parent(node)))
            self._plan.add(node, partial(edit.unwrap, node))
            need(self._follow(node, "number" if name in ("item", "float") else "array"))
        else:
            need(self._module(node) and len(edit.facts.flow.operands(exit_)) == 1)
            need(self._follow(need(node.args)[0], "number" if self._module(node) == "math" else "array"))

    def construct(self, call: ast.Call, kind: Kind, op: Op | None = None) -> None:
        """`torch.tensor(value)` and its kin, where the value is, or has become, a tensor or a list of them."""
        edit, value = self._edit, need(call.args)[0]
        operands = edit.facts.flow.operands(op)
        are_scalars = self._are_scalars and all(not each.shape for each in operands)
        dtype = edit.argument(call, "dtype")
        suffix = {"Tensor": ".float()", "FloatTensor": ".float()", "DoubleTensor": ".double()"}.get(called_name(call))
        if op and operands and (op.dtype if op.value_kind == "float" else "float32") in operands[0].dtype:
            suffix, dtype = None, None

        def rewrite() -> None:
            if isinstance(value, (ast.List, ast.Tuple)):
                self._stack(value, are_scalars)
                made = edit.text(value)
            elif kind == "list":
                need(not op or len(op.shape) <= 1)
                made = f"{edit.spelled('torch.stack', call)}({edit.text(value)})" + ".flatten()" * (not are_scalars)
            else:
                made = edit.atom(value) if dtype or suffix else edit.text(value)
            edit.replace(call, made + (f".to({edit.text(dtype)})" if dtype else suffix or ""))

        self._plan.add(call, rewrite)

    def _stack(self, items: ast.List | ast.Tuple, are_scalars: bool) -> None:
        edit = self._edit
        for item in items.elts:
            need(not isinstance(item, ast.Starred))
            if isinstance(item, (ast.List, ast.Tuple)):
                self._stack(item, are_scalars)
            elif not self._is_tensor(item):
                edit.replace(item, f"{edit.spelled('torch.as_tensor', item)}({edit.text(item)})")
            elif not are_scalars:
                edit.append(item, ".squeeze()")
        edit.replace(items, f"{edit.spelled('torch.stack', items)}({edit.text(items)})")

    def _is_tensor(self, node: ast.expr) -> bool:
        made = {op.place.site for op in self._edit.facts.timeline.ops if op.value_kind == "float"}
        forms = (node, self._edit.definitions.resolved(node))
        return self._followed.get(node, False) or not {self._code.node_at(at) for at in made if at}.isdisjoint(forms)

    def _follow(self, node: ast.AST, kind: Kind) -> bool:
        """Whether the value of this expression gets back into torch. If so, what lies on its way is planned."""
        if node not in self._followed:
            self._followed[node] = True  # for a loop that leads back here, as a running sum does
            self._followed[node] = self._step(node, kind)
        return self._followed[node]

    def _step(self, node: ast.AST, kind: Kind) -> bool:
        edit, parent = self._edit, need(self._code.parent(node))
        if isinstance(parent, ast.Call) and self._is_constructor(parent) and node is parent.args[0]:
            self.construct(parent, kind)
            return True
        if isinstance(parent, ast.Attribute) and parent.attr == "backward":
            return True
        if parent in self._sinks and called_name(parent) not in ("sum", "zip"):
            need(kind == "number" and isinstance(parent, (ast.BinOp, ast.AugAssign, ast.Assign)))
            return True
        match parent:
            case ast.Assign(targets=[target]) | ast.AugAssign(target=target) if node is parent.value:
                if isinstance(target, ast.Subscript):
                    return self._through(self._uses(target.value, parent), kind, _refuse)
                return self._stored(self._uses(target, parent), kind)
            case ast.AugAssign():
                return False
            case ast.Return():
                return any(self._follow(call, kind) for call in self._caller(parent))
            case ast.Tuple() if isinstance(holder := self._code.parent(parent), ast.Return):
                statements = [edit.assignment(call) for call in self._caller(holder)]
                targets = [(of_type(each.targets[0], ast.Tuple).elts, each) for each in statements]
                at = parent.elts.index(of_type(node, ast.expr))
                return any(self._stored(self._uses(names[at], each), kind) for names, each in targets)
            case ast.For() | ast.comprehension() if kind == "list" and node is parent.iter:
                return self._stored(self._items(parent, parent.target), "number")
            case ast.Call(func=ast.Name(id="zip")) if kind == "list":
                loop = need(self._code.parent(parent))
                names = of_type(getattr(loop, "target", None), ast.Tuple).elts
                return self._stored(self._items(loop, names[parent.args.index(of_type(node, ast.expr))]), "number")
            case ast.BinOp() if kind != "list":
                other = parent.right if node is parent.left else parent.left
                return self._through([parent], kind, partial(self._as_tensor, other) if kind == "array" else None)
            case ast.UnaryOp(op=ast.USub()):
                return self._follow(parent, kind)
            case ast.Subscript() if node is parent.value and isinstance(parent.ctx, ast.Load):
                is_item = kind == "list" and not isinstance(parent.slice, ast.Slice)
                return self._follow(parent, "number" if is_item else kind)
            case ast.List() | ast.Tuple() if self._is_constructor(self._around_lists(parent)):
                return self._follow(parent, "list")
            case ast.List(elts=[_]) | ast.ListComp() | ast.GeneratorExp() if kind == "number":
                return self._follow(parent, "list")
            case ast.List() if kind == "number" and called_name(self._code.parent(parent) or parent) == "sum":
                return self._follow(parent, "list")
            case ast.Attribute(attr="T") if kind == "array":
                return self._follow(parent, kind)
            case ast.Attribute() if parent.attr in _OF_BOTH or kind == "number":
                return False
            case ast.Attribute() if kind == "array" and isinstance(call := self._code.parent(parent), ast.Call):
                return self._through([call], kind, self._method(call))
            case ast.Call() if node in parent.args:
                return self._call(parent, node, kind)
        if isinstance(parent, ast.stmt):
            return False
        is_call = isinstance(parent, ast.Attribute) and isinstance(self._code.parent(parent), ast.Call)
        return self._through([edit.node(self._code.parent(parent)) if is_call else parent], kind, _refuse)

    def _caller(self, statement: ast.Return) -> list[ast.AST]:
        inside = [each for each in self._callers if self._code.scope(each) is self._code.scope(statement)]
        return self._callers[self._callers.index(inside[-1]) + 1 :][:1] if inside else []

    def _items(self, loop: ast.AST, target: ast.expr) -> list[ast.expr]:
        body = loop if isinstance(loop, ast.For) else getattr(self._code.parent(loop), "elt", None)
        return order.uses_of(of_type(target, ast.Name).id, need(body))

    def _call(self, call: ast.Call, argument: ast.AST, kind: Kind) -> bool:
        edit, name = self._edit, called_name(call)
        if name == "len":
            return False
        if name == "append" and kind == "number" and isinstance(call.func, ast.Attribute):
            if isinstance(log := call.func.value, ast.Subscript):
                return self._through(self._uses(log.value, edit.statement(call)), "list", _refuse)
            return self._stored(self._uses(call.func.value, edit.statement(call)), "list")
        if isinstance(call.func, ast.Name) and (name, kind) in (("sum", "list"), ("abs", "number"), ("abs", "array")):
            return self._follow(call, "number" if name == "sum" else kind)
        if isinstance(call.func, ast.Name) and name == "float":
            return self._through([call], "number", partial(edit.unwrap, call))
        if not (module := self._module(call)):
            return self._through([call], kind, _refuse)
        is_total = name in ("sum", "mean") and len(call.args) == 1 and not call.keywords
        result: Kind = "number" if module == "math" or is_total or kind == "number" else "array"
        return self._through([call], result, partial(self._twin, call, argument, kind))

    def _through(self, onward: Sequence[ast.AST], kind: Kind, action: Callable[[], object] | None) -> bool:
        reached = [each for each in onward if self._follow(each, kind)]
        if reached and action:
            self._plan.add(reached[0], action)
        return bool(reached)

    def _stored(self, uses: list[ast.expr], kind: Kind) -> bool:
        aside = [each for each in uses if not self._follow(each, kind)]
        for each in aside if len(aside) < len(uses) else ():
            parent = need(self._code.parent(each))
            # A line that asks a number for `.item()` or `.data` was written for the tensor.
            is_for_a_tensor = isinstance(parent, ast.Attribute) and (kind == "number" or parent.attr in _OF_BOTH)
            if called_name(parent) != "len" and not is_for_a_tensor:
                self._plan.add(each, partial(self._edit.append, each, need(_RESTORING.get(kind))))
        return len(aside) < len(uses)

    def _uses(self, target: ast.expr, statement: ast.stmt) -> list[ast.expr]:
        """Where what this statement stores is read."""
        code = self._code
        if isinstance(target, ast.Attribute):
            every = (each for tree in code.trees() for each in ast.walk(tree) if isinstance(each, ast.Attribute))
            return [each for each in every if each.attr == target.attr and isinstance(each.ctx, ast.Load)]
        uses = order.uses_of(of_type(target, ast.Name).id, code.scope(statement))
        stores = {use: self._edit.facts.routes.reaching(of_type(use, ast.Name)) for use in uses}
        return [use for use in uses if any(each.statement is statement for each in stores[use])]

    def _twin(self, call: ast.Call, argument: ast.AST, kind: Kind) -> None:
        edit, name = self._edit, meaning(call).name.partition(".")[2]
        if kind == "list":
            edit.replace(argument, f"{edit.spelled('torch.stack', call)}({edit.text(argument)})")
        if name in ("array", "asarray", "copy", "ascontiguousarray") and len(call.args) == 1 and not call.keywords:
            edit.replace(call, edit.text(argument))
            return
        is_binary = name in _BINARY
        need(is_binary or (argument is call.args[0] and (self._module(call) != "math" or len(call.args) == 1)))
        for each in call.args[:2] if is_binary else ():
            self._as_tensor(each, numbers_too=True)
        if name in ("flip", "tensordot"):
            axis = edit.text(need(edit.argument(call, "axes" if is_binary else "axis", 1 + is_binary)))
            given = [*map(edit.text, call.args[: 1 + is_binary]), axis if is_binary or "," in axis else f"[{axis}]"]
            edit.replace(call, f"{edit.spelled(f'torch.{name}', call)}({', '.join(given)})")
            return
        need({each.arg for each in call.keywords} <= {"axis", "keepdims"})
        need(name not in ("cumsum", "linalg.norm") or len(call.args) + len(call.keywords) == 1 + (name == "cumsum"))
        edit.replace(call.func, edit.spelled(f"torch.{need((_TWINS | _BINARY).get(name))}", call))

    def _method(self, call: ast.Call) -> Callable[[], object] | None:
        edit, name = self._edit, called_name(call)
        if name == "copy":
            return partial(edit.rename, call, "clone")
        if (
            name == "astype"
            and call.args
            and (last_name(call.args[0]) or getattr(call.args[0], "value", "")) == "float32"
        ):
            return lambda: edit.replace(call, f"{edit.atom(edit.operand(call))}.float()")
        return None if name in _METHODS else _refuse

    def _as_tensor(self, node: ast.expr, numbers_too: bool = False) -> None:
        """The other operand of what was an array may be one too."""
        edit = self._edit
        is_number = isinstance(edit.definitions.resolved(node), ast.Constant)
        if not self._followed.get(node) and (numbers_too or not is_number):
            edit.replace(node, f"{edit.spelled('torch.as_tensor', node)}({edit.text(node)})")

    def _around_lists(self, node: ast.AST) -> ast.AST:
        return next(each for each in self._code.ancestors(node) if not isinstance(each, (ast.List, ast.Tuple)))

    def _is_constructor(self, node: ast.AST | None) -> bool:
        return isinstance(node, ast.Call) and called_name(node) in CONSTRUCTORS and not self._module(node)

    def _module(self, call: ast.Call) -> str:
        return meaning(call).name.partition(".")[0] if is_of(call, "math", "numpy") else ""


def _refuse() -> NoReturn:
    raise NoPatch
