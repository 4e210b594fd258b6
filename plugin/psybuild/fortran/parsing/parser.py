"""A routine's lines to a tree of statements, with each directive around the statements that it governs."""

import re
from dataclasses import replace

from psybuild.errors import UsageError
from psybuild.fortran.lexing import limits
from psybuild.fortran.lexing.directives import Directive
from psybuild.fortran.lexing.keywords import OPENERS, kind_of
from psybuild.fortran.lexing.source import Line, reading, unreadable
from psybuild.fortran.lexing.text import Malformed, bracketed
from psybuild.fortran.parsing import headers
from psybuild.fortran.parsing.actions import branches, parse_action
from psybuild.fortran.parsing.expression_parser import parse_expression
from psybuild.fortran.statements import SELECTOR, UNMODELLED, Action, Block, Body, Construct, If, Label, Statement

_CLOSERS = {*OPENERS.values(), "else", "else-if", "else-where", "case"}


Spans = dict[Statement, range]  # the positions, among a routine's lines, that each statement takes


def parse_body(lines: list[Line], spans: Spans | None = None) -> Body:
    """Parse a routine's lines, filling in `spans`. Part of a line, such as the action of an `if`, gets no span."""
    parser = Parser(lines, {} if spans is None else spans)
    body = parser.sequence()
    if stray := parser.peek():
        what = f"'end {' '.join(stray.directive.leaves)}' directive" if stray.directive else "statement"
        raise UsageError(f"this {what} closes nothing that is open", line=stray.number)
    return body


def split_do(text: str) -> tuple[str, str]:
    """The label that ends a `do` statement's loop, if it has one, and its control."""
    label, header = re.split(r"^do(\d*),?", text)[1:]
    return label and (label.lstrip("0") or "0"), header


class Parser:
    def __init__(self, lines: list[Line], spans: Spans) -> None:
        self.lines = lines
        self.spans = spans
        # Names of the constructs that an `exit` leaves.
        self.exited = {line.text.rpartition("exit")[2] for line in lines if "exit" in line.text}
        self.position = 0
        self.depth = 0  # how many constructs are open
        self.loops = 0
        self.branches = 0  # how many `else if` and `case` branches lead here
        self.last_label = ""  # of the statement just read, which ends every `do` that names it

    def peek(self) -> Line | None:
        return self.lines[self.position] if self.position < len(self.lines) else None

    def take(self) -> Line:
        self.position += 1
        self.last_label = self.lines[self.position - 1].label
        return self.lines[self.position - 1]

    def take_branch(self) -> Line:
        line = self.take()
        self.branches += 1
        limits.BRANCHES.check(self.branches, line.number)
        return line

    def at(self, *kinds: str) -> bool:
        line = self.peek()
        return line is not None and not line.directive and kind_of(line.text) in kinds

    def ends_sequence(self, line: Line) -> bool:
        """Whether the next line closes or divides the construct around it."""
        return self.at(*_CLOSERS) or bool(line.directive and line.directive.end and line.directive.known)

    def refuse(self, message: str, line: Line) -> None:
        raise UsageError(message, line=line.number)

    def sequence(self, until_label: str = "") -> Body:
        body: list[Statement] = []
        while line := self.peek():
            if line.label:
                body.append(Label(line.number, line.label))
            if self.ends_sequence(line):
                break
            body += self.next_statement()
            if until_label and self.last_label == until_label:
                break
        return tuple(body)

    def next_statement(self) -> Body:
        start = self.position
        line = self.take()
        limits.CONSTRUCTS.check(self.depth, line.number)
        outside = self.depth, self.branches
        self.depth += 1
        try:
            made = self.statement(line)
        except Malformed as error:
            raise unreadable(error, line.number) from None
        self.depth, self.branches = outside
        for statement in made:
            self.spans[statement] = range(start, self.position)
        return made

    def close(self, opener: Line) -> None:
        closer = OPENERS[kind_of(opener.text)]
        if self.at(closer):
            self.take()
        else:
            self.refuse(f"this construct has no matching '{closer.replace('-', ' ')}'", opener)

    def statement(self, line: Line) -> Body:
        if line.directive:
            return () if line.directive.end else (self.construct(line, line.directive),)
        kind = kind_of(line.text)
        if kind == "preprocessor":
            raise UsageError(f"'{line.text}' is a preprocessor line; verify the preprocessed file", line=line.number)
        if kind in ("do", "while", "concurrent"):
            return (self.loop(line),)
        if kind not in OPENERS:
            return self.one_line(line.number, line.text)
        statement: Statement
        if kind in ("if-then", "where-block"):
            statement = self.conditional(line, kind == "where-block")
        elif kind == "select":
            statement = self.select(line)
        elif kind == "forall-block":
            statement = headers.concurrent(line.number, line.text, self.sequence(), "forall")
        elif kind == "associate":
            statement = Block(line.number, self.sequence(), headers.associations(bracketed(line.text)[0]))
        else:
            declarations = []
            while self.at("declaration"):
                declarations.append(self.take())
            images = () if line.text == "block" else (Action(line.number, UNMODELLED),)
            statement = Block(line.number, images + self.sequence(), declarations=tuple(declarations))
        self.close(line)
        if line.name and line.name in self.exited:
            statement = Block(line.number, (statement,), name=line.name)
        return (statement,)

    def one_line(self, number: int, text: str) -> Body:
        kind = kind_of(text)
        if kind == "jump" and re.match("goto[a-z]", text):
            return branches(number, self.assigned_labels(), parse_expression(re.split("[,(]", text[4:])[0]))
        if kind not in ("if", "where", "forall"):
            return () if kind == "declaration" else parse_action(number, text)
        header, rest = bracketed(text)
        limits.CONSTRUCTS.check(self.depth, number)
        self.depth += 1
        if kind == "forall":
            return (headers.concurrent(number, f"({header})", self.one_line(number, rest), "forall"),)
        if re.fullmatch(r"\d+,\d+,\d+", rest):
            return branches(number, rest.split(","), parse_expression(header))
        return (If(number, parse_expression(header), self.one_line(number, rest), where=kind == "where"),)

    def assigned_labels(self) -> list[str]:
        """Where an assigned goto may lead."""
        assigned = {label for line in self.lines for label in re.findall(r"\bassign0*(\d+)to", line.text)}
        return [line.label for line in self.lines if line.label in assigned]

    def conditional(self, line: Line, where: bool) -> If:
        with reading(line.number):
            condition = parse_expression(bracketed(line.text)[0])
        then = self.sequence()
        otherwise: Body = ()
        if self.at("else", "else-if", "else-where"):
            branch = self.take_branch()
            has_condition = "(" in branch.text
            otherwise = (self.conditional(branch, where),) if has_condition else self.sequence()
        return If(line.number, condition, then, otherwise, where)

    def select(self, line: Line) -> Block:
        self.sequence()
        cases = []
        while self.at("case"):
            case = self.take_branch()
            with reading(case.number):
                cases.append((case.number, headers.case_condition(case.text), self.sequence()))
        chain: Body = next((body for _, condition, body in cases if condition is None), ())
        for number, condition, body in reversed(cases):
            if condition is not None:
                chain = (If(number, condition, body, chain),)
        selector = bracketed(line.text)[0]
        # `select type (x)` makes x an associate name, but one that stands for x itself.
        bound = headers.associations(selector if "=>" in selector else f"{SELECTOR}=>{selector}")
        return Block(line.number, chain, bound)

    def loop(self, line: Line) -> Statement:
        label, header = split_do(line.text)
        self.loops += 1
        limits.LOOPS.check(self.loops, line.number)
        body = self.sequence(label)
        self.loops -= 1
        if not label or self.last_label != label:
            self.close(line)
        return self.loop_around(body, line, header)

    def loop_around(self, body: Body, line: Line, header: str) -> Statement:
        if kind_of(line.text) == "concurrent":
            return headers.concurrent(line.number, header, body, "concurrent", line.name)
        return headers.loop(line.number, header, body, line.name)

    def construct(self, line: Line, directive: Directive) -> Construct:
        body: Body = ()
        following = self.peek()
        if directive.takes_loop:
            # Loop transformations such as `unroll` may stand between a directive and its loop.
            if not (self.at("do", "while", "concurrent") or (following and following.directive)):
                self.refuse(f"no do loop follows this '{directive.name}' directive", line)
            body = self.governed(1)
        elif directive.has("atomic"):
            body = self.governed(2 if directive.all("capture") else 1)
        elif directive.takes_block:
            body = self.region(directive)
        self.bring_end_forward(directive)
        end = self.peek()
        if end and end.directive and end.directive.end and end.directive.name == directive.name:
            self.take()
            clauses = directive.clauses + tuple(clause for clause in end.directive.clauses if clause.name)
            return Construct(line.number, replace(directive, clauses=clauses), body, end.number)
        is_one_block = len(body) == 1 and isinstance(body[0], Block) and not body[0].associations
        if directive.takes_block and not is_one_block:
            self.refuse(f"this directive has no matching '!${directive.api} end {' '.join(directive.leaves)}'", line)
        return Construct(line.number, directive, body, self.lines[self.position - 1].number)

    def region(self, directive: Directive) -> Body:
        following = self.peek()
        # To OpenMP, a `block` construct that comes first is the whole region.
        needs_no_end = directive.api == "omp" and following is not None and following.text == "block"
        return self.next_statement() if needs_no_end else self.sequence()

    def bring_end_forward(self, directive: Directive) -> None:
        """Move a directive's `end` ahead of the other API's directives: OpenMP and OpenACC regions need not nest."""
        for at in range(self.position, len(self.lines)):
            other = self.lines[at].directive
            if other is None or other.api == directive.api:
                if other and other.end and other.name == directive.name:
                    self.lines.insert(self.position, self.lines.pop(at))
                return

    def governed(self, count: int) -> Body:
        body: Body = ()
        while count and (line := self.peek()) and not self.at(*_CLOSERS):
            body += self.next_statement()
            if not line.directive or line.directive.takes_loop:
                count -= 1
        return body
