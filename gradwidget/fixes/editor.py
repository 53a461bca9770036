"""What a rule writes its patch with. A method that does not find the form it expects raises `NoPatch`."""

import ast
import itertools
import re
from collections.abc import Sequence
from typing import TypeVar

from gradwidget.analysis.facts import Facts
from gradwidget.data.operations import NUMPY_NAMES
from gradwidget.data.trace import Op, Site
from gradwidget.fixes.draft import Draft, NoPatch
from gradwidget.source.calls import called_name, meaning, spellings
from gradwidget.source.definitions import Definitions
from gradwidget.source.frames import Frames
from gradwidget.source.routes import Stack
from gradwidget.source.scopes import NESTED, parsed

T = TypeVar("T")
At = Site | ast.AST | None  # a site of the run, or a node that was found from one

_ATOMS = (
    ast.Constant,
    ast.Name,
    ast.Attribute,
    ast.Call,
    ast.Subscript,
    ast.List,
    ast.ListComp,
    ast.Dict,
    ast.DictComp,
)
_OPERATIONS = (ast.Attribute, ast.BinOp, ast.UnaryOp)
_CONDITIONAL = (ast.Lambda, ast.IfExp, ast.BoolOp, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def need(value: T | None) -> T:
    """The value, if it is true. Otherwise there is no patch."""
    if not value:
        raise NoPatch
    return value


def of_type(node: object, kind: type[T]) -> T:
    if not isinstance(node, kind):
        raise NoPatch
    return node


class Editor:
    """Nodes are always those of the source as it ran. Change an inner expression before the one around it."""

    def __init__(self, facts: Facts) -> None:
        self.facts, self.code = facts, facts.code
        self.frames, self.definitions = Frames(facts.code), Definitions(facts)
        self.drafts: dict[str, Draft] = {}
        self.spoilt: set[str] = set()
        self._new_names: set[str] = set()

    # Finding

    def node(self, at: At) -> ast.AST:
        if isinstance(at, Site):
            need(not at.guessed)
            return need(self.code.node_at(at))
        return need(at)

    def expression(self, at: At) -> ast.expr:
        node = self.node(at)
        return node.value if isinstance(node, ast.Expr) else of_type(node, ast.expr)

    def call(self, at: At, *names: str) -> ast.Call:
        """The call at a site. With `names`, it must be of a function or method with one of them."""
        call = of_type(self.expression(at), ast.Call)
        need(not names or called_name(call) in names)
        return call

    def statement(self, at: At) -> ast.stmt:
        return self.code.statement(self.node(at))

    def assignment(self, at: At) -> ast.Assign:
        """The assignment to one target that a site is part of."""
        statement = of_type(self.statement(at), ast.Assign)
        need(len(statement.targets) == 1)
        return statement

    def operand(self, at: At) -> ast.expr:
        """`h` in `h.relu()`, `torch.relu(h)`, `float(h)` and `h.data`."""
        return of_type(self.code.operand_node(self.expression(at)), ast.expr)

    def argument(self, call: ast.Call, name: str, position: int | None = None) -> ast.expr | None:
        """None if it was left out."""
        if found := [each.value for each in call.keywords if name in (each.arg, NUMPY_NAMES.get(each.arg or ""))]:
            return found[0]
        need(all(each.arg for each in call.keywords))
        if position is None:
            return None
        need(not any(isinstance(each, ast.Starred) for each in call.args[: position + 1]))
        return call.args[position] if position < len(call.args) else None

    def block(self, at: At) -> list[ast.stmt]:
        """A statement and its neighbours at the same depth."""
        return self.code.block(self.statement(at))

    def origin(self, at: At) -> ast.expr:
        """The one expression that a variable, or an attribute of `self`, has its value from."""
        return need(self.definitions.origin(self.expression(at)))

    def layer(self, op: Op) -> ast.Call:
        """The call that built the module in which an operation ran."""
        return need(self.definitions.layer(op.place.module))

    def name(self, name: str, stack: Stack, at: At) -> str:
        """How a statement in one of these frames can refer to what the report calls `name`."""
        return need(self.definitions.spelling(name, stack, self.node(at)))

    def loops(self, at: At) -> list[ast.For | ast.While]:
        """The loops around a site in its own function, innermost first."""
        node = self.node(at)
        around = (each for each in self.code.ancestors(node) if isinstance(each, (ast.For, ast.While)))
        return [each for each in around if self.code.scope(each) is self.code.scope(node)]

    # Writing

    def text(self, at: At) -> str:
        """As typed, with the changes made inside it so far."""
        draft = self._draft(node := self.node(at))
        text = draft.read(*draft.span(node))
        draft.quoted.update([text] if isinstance(node, ast.expr) else [])
        return text

    def atom(self, at: At) -> str:
        """The same, in brackets if it needs them to take an operator or a method."""
        text = self.text(at)
        tree = parsed(f"({text})")
        return text if isinstance(of_type(need(tree).body[0], ast.Expr).value, _ATOMS) else f"({text})"

    def spelled(self, path: str, at: At) -> str:
        """A name such as "torch.nn.Tanh", as the imports of this cell or file let it be written."""
        node = self.node(at)
        around: list[ast.AST] = [each for each in self.code.ancestors(node) if isinstance(each, (ast.Module, *NESTED))]
        return min(need(spellings(path, around[::-1], self.code.bindings(self.code.file(node)))), key=len)

    def imported(self, path: str, at: At) -> str:
        """The same for a function of the standard library, whose module is imported above it if need be."""
        try:
            return self.spelled(path, at)
        except NoPatch:
            module, node = path.partition(".")[0], self.node(at)
            need(self.unused_name(module, node) == module)
            outermost = [each for each in (node, *self.code.ancestors(node)) if isinstance(each, ast.stmt)][-1]
            self.insert_before(outermost, f"import {module}")
            return path

    def unused_name(self, wish: str, at: At) -> str:
        nodes = [each for tree in self.visible(self.node(at)) for each in ast.walk(tree)]
        taken = {getattr(each, field, None) for each in nodes for field in ("id", "arg", "name", "asname")}
        names = (wish, *(f"{wish}_{number}" for number in range(2, 99)))
        self._new_names.add(name := next(each for each in names if each not in taken | self._new_names))
        return name

    def named(self, node: ast.expr, wish: str) -> str:
        """Text for an expression that can be used twice. What computes something gets a line of its own first."""
        if not any(isinstance(each, (ast.Call, ast.BinOp)) for each in ast.walk(node)):
            return self.atom(node)
        statement, name = self._whole_statement(node), self.unused_name(wish, node)
        need(not hasattr(statement, "body"))
        self.insert_before(statement, f"{name} = {self.text(node)}")
        self.replace(node, name)
        return name

    # Changing expressions

    def replace(self, at: At, text: str) -> None:
        """Put other code for an expression or a statement. An expression gets brackets if it needs them."""
        node = self.expression(at) if isinstance(at, Site) and self._is_expression(at) else self.node(at)
        draft = self._changing(node)
        start, end = draft.span(node)
        holder = self.code.parent(node)
        if isinstance(holder, ast.Assign) and node is holder.value and [*map(self.text, holder.targets)] == [text]:
            self.delete(holder)  # it would say `x = x`
            return
        if isinstance(node, ast.expr) and draft.needs_brackets(start, end, text):
            text = f"({text})"
        draft.splice(start, end, text)

    def rewrite(self, at: At, template: str, *holes: ast.expr) -> None:
        """Replace it by a template such as "{} - {}". What fills a hole gets brackets if it needs them."""
        texts = [f"({self.text(each)})" for each in holes]
        wanted = ast.dump(need(parsed(template.format(*texts))))
        for index, hole in enumerate(holes):
            bare = [*texts[:index], self.text(hole), *texts[index + 1 :]]
            texts = bare if ast.dump(parsed(template.format(*bare)) or ast.Pass()) == wanted else texts
        self.replace(at, template.format(*texts))

    def append(self, at: At, suffix: str) -> None:
        """Add a method call or an index, such as ".detach()", to an expression."""
        draft = self._changing(node := self.expression(at))
        start, end = draft.span(node)
        if draft.text[start - 1 : start] + draft.text[end] == "()" and isinstance(self.code.parent(node), _OPERATIONS):
            draft.splice(start - 1, end + 1, f"({self.text(node)}){suffix}")  # it has its brackets already
        else:
            self.replace(node, self.atom(node) + suffix)

    def unwrap(self, at: At) -> None:
        """Leave only the `operand` of a call or an attribute."""
        self.replace(self.expression(at), self.text(self.operand(at)))

    def rename(self, at: At, name: str) -> None:
        """Change the last part of the name that is called or read: `nn.ReLU()` to `nn.Tanh()`."""
        node = self.expression(at)
        attribute = node.func if isinstance(node, ast.Call) else node
        if not isinstance(attribute, ast.Attribute):  # it was imported by itself
            need(not meaning(attribute).keywords)
            self.replace(attribute, self.spelled(f"{need(meaning(attribute).name).rpartition('.')[0]}.{name}", node))
            return
        draft = self._changing(attribute)
        end = draft.span(attribute)[1]
        draft.splice(end - len(attribute.attr), end, name)

    def set_argument(self, at: At, name: str, text: str, position: int | None = None) -> None:
        """Change an argument, or add it by keyword. `position` is where it stands if it is passed without one."""
        call = self.call(at)
        if given := self.argument(call, name, position):
            self.replace(given, text)
        else:
            self.add_argument(call, f"{name}={text}")

    def add_argument(self, at: At, text: str) -> None:
        call = self.call(at)
        draft, given = self._changing(call), self._arguments(call)
        close = draft.span(call)[1] - 1
        need(not given or draft.span(given[-1])[1] <= close)  # a bare generator shares the call's brackets
        end = self._past_brackets(draft, given[-1], close) if given else close
        draft.splice(end, end, f", {text}" if given else text)

    def insert_item_after(self, item: ast.expr, text: str) -> None:
        """Add an argument of a call, or an item of a list. After one with a line to itself, it gets a line too."""
        need(isinstance(self.code.parent(item), (ast.Call, ast.List)))
        draft = self._changing(item)
        (start, end), (line, line_end) = draft.span(item), draft.line_span(item)
        if not draft.text[line:start].strip() and re.fullmatch(r"\s*,\s*(#.*)?\s*", draft.text[end:line_end]):
            draft.splice(line_end, line_end, f"{draft.text[line:start]}{text},\n")
        else:
            end = self._past_brackets(draft, item, draft.span(need(self.code.parent(item)))[1] - 1)
            draft.splice(end, end, f", {text}")

    def remove_argument(self, at: At, name: str) -> None:
        """Take out a keyword argument, if it is there."""
        for each in self.call(at).keywords:
            if each.arg == name:
                self.remove_item(each)

    def remove_item(self, item: ast.expr | ast.keyword) -> None:
        """Take out an argument of a call, or an item of a list. One that has a line to itself takes the line along."""
        holder, draft = self.code.parent(item), self._changing(item)
        given: list[ast.expr | ast.keyword]
        if called_name(holder) in ("append", "add_module") and isinstance(self.statement(item), ast.Expr):
            self.delete(item)  # such a call is there for nothing else
            return
        given = self._arguments(holder) if isinstance(holder, ast.Call) else [*of_type(holder, ast.List).elts]
        (start, end), (line, line_end), index = draft.span(item), draft.line_span(item), given.index(item)
        close = draft.span(need(holder))[1] - 1
        if not draft.text[line:start].strip() and re.fullmatch(r"\s*,?\s*(#.*)?\s*", draft.text[end:line_end]):
            draft.splice(line, line_end, "")
            return
        if index + 1 < len(given):
            end += need(re.match(r"\s*,\s*", draft.text[end:close])).end()
        elif index:
            start = self._past_brackets(draft, given[index - 1], close)
        else:
            end = close
        need("#" not in draft.text[start:end])
        draft.splice(start, end, "")

    # Changing statements. New code of several lines is written from the left margin, with four spaces to a level.

    def insert_before(self, at: At, text: str) -> None:
        statement = self._whole_statement(at)
        draft = self._draft(statement)
        start, line = draft.span(statement)[0], draft.line_span(statement)[0]
        if draft.text[line:start].strip():
            draft.splice(start, start, f"{self._simple(text)}; ")
        else:
            draft.splice(line, line, self._indented(text, statement))

    def insert_after(self, at: At, text: str) -> None:
        statement = self._whole_statement(at)
        draft, block = self._draft(statement), self.block(statement)
        end, line_end = draft.span(statement)[1], draft.line_span(statement)[1]
        first = next(each for each in block if draft.line_span(each)[1] == line_end)
        if self._is_followed(statement) or self._margin(first).strip():
            draft.splice(end, end, f"; {self._simple(text)}")
        else:
            draft.splice(line_end, line_end, self._indented(text, first))

    def delete(self, at: At) -> None:
        """Take out a statement. A comment on its line goes with it."""
        statement = self.statement(at)
        draft, block = self._changing(statement), self.block(statement)
        (start, end), index = draft.span(statement), block.index(statement)
        if len(block) == 1 and not isinstance(self.code.parent(statement), ast.Module):
            draft.splice(start, end, "pass")
        elif self._is_followed(statement):
            draft.splice(start, draft.span(block[index + 1])[0], "")
        elif self._margin(statement).strip():
            draft.splice(draft.span(block[index - 1])[1], end, "")
        else:
            draft.splice(*draft.line_span(statement), "")

    def move_before(self, at: At, anchor: At) -> None:
        self.insert_before(anchor, self._taken(at))

    def move_after(self, at: At, anchor: At) -> None:
        self.insert_after(anchor, self._taken(at))

    def lines(self, at: At) -> str:
        """A statement with its comment, moved to the left margin so that it can be inserted elsewhere."""
        statement = self.statement(at)
        draft, margin = self._draft(statement), self._margin(statement)
        if margin.strip() or self._is_followed(statement):
            return self.text(statement)
        self._refuse_long_strings(statement)
        return "\n".join(line.removeprefix(margin) for line in draft.read(*draft.line_span(statement)).split("\n")[:-1])

    def enclose(self, statements: Sequence[ast.stmt], head: str) -> None:
        """Put neighbours under the head of a new block, such as "with torch.no_grad():"."""
        first, last, draft = statements[0], statements[-1], self._draft(statements[0])
        need(not self._margin(first).strip() and not self._is_followed(last))
        for each in statements:
            self._refuse_long_strings(each)
        start, end = draft.line_span(first)[0], draft.line_span(last)[1]
        margin = self._margin(first)
        step = min(re.findall(r"(?m):\n([ \t]+)", draft.text), key=len, default="    ")
        body = re.sub(f"(?m)^{margin}(?=.)", margin + step, draft.read(start, end))
        draft.splice(start, end, f"{margin}{head}\n{body}")

    def dissolve(self, block: ast.With | ast.If) -> None:
        """Take out the head of a block, and keep its body."""
        need(not getattr(block, "orelse", None))
        draft, outer, inner = self._changing(block), self._margin(block), self._margin(block.body[0])
        if inner.strip():
            draft.splice(draft.span(block)[0], draft.span(block.body[0])[0], "")
            return
        self._refuse_long_strings(block)
        start, end = draft.line_span(block)
        head = block.test if isinstance(block, ast.If) else block.items[-1].context_expr
        body = draft.read(draft.line_span(head)[1], end)
        draft.splice(start, end, re.sub(f"(?m)^{inner}", outer, body))

    def leave_out(self, manager: ast.expr) -> None:
        """Take one context manager out of a `with`, and the whole head if it is the only one."""
        block = of_type(self.statement(manager), ast.With)
        item = need([each for each in block.items if each.context_expr is manager and not each.optional_vars])[0]
        if len(block.items) == 1:
            self.dissolve(block)
            return
        draft, index = self._changing(block), block.items.index(item)
        start, end = draft.span(manager)
        if index:
            start = draft.span(block.items[index - 1].optional_vars or block.items[index - 1].context_expr)[1]
        else:
            end = draft.span(block.items[1].context_expr)[0]
        draft.splice(start, end, "")

    def remove_decorator(self, decorator: ast.expr) -> None:
        draft = self._changing(decorator)
        draft.splice(*draft.line_span(decorator), "")

    def start_afresh(self, *names: str) -> None:
        """The run has spoilt these variables, so the cells that made them must run again too."""
        self.spoilt.update(re.split(r"[.\[]", name)[0] for name in names)

    def _draft(self, node: ast.AST) -> Draft:
        file = self.code.file(node)
        if file not in self.drafts:
            self.drafts[file] = Draft(self.code.sources[file])
        return self.drafts[file]

    def _changing(self, node: ast.AST) -> Draft:
        (draft := self._draft(node)).meant.add(self.code.statement(node))
        return draft

    def _is_expression(self, site: Site) -> bool:
        return isinstance(self.node(site), (ast.Expr, ast.expr))

    def _whole_statement(self, at: At) -> ast.stmt:
        """Code beside a statement runs as often as a part of it only if nothing repeats or skips that part."""
        node, statement = self.node(at), self.statement(at)
        around = itertools.takewhile(lambda each: each is not statement, self.code.ancestors(node))
        if node is not statement and any(isinstance(each, _CONDITIONAL) for each in around):
            raise NoPatch("The call stands in a lambda, a comprehension or a condition.")
        return statement

    def _taken(self, at: At) -> str:
        text = self.lines(self._whole_statement(at))
        self.delete(at)
        return text

    def _margin(self, statement: ast.stmt) -> str:
        """What stands before a statement on its line."""
        draft = self._draft(statement)
        return draft.text[draft.line_span(statement)[0] : draft.span(statement)[0]]

    def _is_followed(self, statement: ast.stmt) -> bool:
        block = self.block(statement)
        return any(each.lineno == statement.end_lineno for each in block[block.index(statement) + 1 :])

    def _indented(self, text: str, like: ast.stmt) -> str:
        margin = self._margin(like)
        if re.search(r"(?m)^\t", self._draft(like).text):
            text = re.sub(r"(?m)^(    )+", lambda spaces: "\t" * (len(spaces[0]) // 4), text)
        return "".join(f"{line and margin}{line}\n" for line in text.split("\n"))

    def _simple(self, text: str) -> str:
        """Code that can share a line with other statements."""
        body = need(parsed(text)).body
        need(not any(hasattr(each, "body") for each in body))
        return "; ".join(need(ast.get_source_segment(text, each)) for each in body)

    def _refuse_long_strings(self, node: ast.stmt) -> None:
        """Other indentation would change their text."""
        strings = (each for each in ast.walk(node) if isinstance(each, (ast.Constant, ast.JoinedStr)))
        need(not any(each.lineno != each.end_lineno and re.search("'''|\"\"\"", self.text(each)) for each in strings))

    def _arguments(self, call: ast.Call) -> list[ast.expr | ast.keyword]:
        given: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
        return sorted(given, key=self._draft(call).span)

    def _past_brackets(self, draft: Draft, argument: ast.AST, limit: int) -> int:
        end = draft.span(argument)[1]
        return end + need(re.match(r"(\s*\))*", draft.text[end:limit])).end()

    def visible(self, node: ast.AST) -> list[ast.AST]:
        """Cells share their names."""
        if self.code.is_cell(node):
            return [tree for tree in self.code.trees() if self.code.is_cell(tree)]
        return [self.code.root(node)]
