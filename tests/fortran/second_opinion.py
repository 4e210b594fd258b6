"""What fparser2 and the reader each make of a file, in one form, so that they can be compared."""

from fparser.common.readfortran import FortranStringReader
from fparser.common.sourceinfo import FortranFormat
from fparser.two import Fortran2003 as f2003
from fparser.two.parser import ParserFactory
from fparser.two.symbol_table import SYMBOL_TABLES
from fparser.two.utils import BlockBase

from psybuild.fortran import statements
from psybuild.fortran.expressions import (
    BRACKETS,
    Keyword,
    Literal,
    Op,
    Part,
    Range,
    Ref,
    map_children,
    named,
    replace_names,
)
from psybuild.fortran.lexing.keywords import kind_of
from psybuild.fortran.lexing.source import read_lines
from psybuild.fortran.lexing.text import OPERATOR_SPELLINGS, squeeze
from psybuild.fortran.parsing.unit_reader import read_units

PROGRAM = ParserFactory().create(std="f2008")
UNITS = {"Module": "module", "Submodule": "submodule", "Main_Program": "program", "Block_Data": "blockdata"}
UNITS |= {"Subroutine_Subprogram": "subroutine", "Function_Subprogram": "function"}
# The reader's kinds of statement, each with fparser's classes for it.
KINDS = {
    "assignment": "Assignment Pointer_Assignment",
    "loop": "Nonlabel_Do Label_Do",
    "if": "If Arithmetic_If",
    "where-block": "Where_Construct",
    "forall-block": "Forall_Construct",
    "else-where": "Elsewhere Masked_Elsewhere",
    "select": "Select_Case Select_Type",
    "end-select": "End_Select End_Select_Type",
    "case": "Case Type_Guard",
    "block": "Block Critical",
    "end-block": "End_Block End_Critical",
    "jump": "Exit Cycle Return Stop Error_Stop Goto Computed_Goto",
    "transfer": "Read Write Print",
    "file": "Open Close Inquire Rewind Backspace Endfile Flush Wait",
    "allocation": "Allocate Deallocate Nullify",
}
LOOPS = ("do", "while", "concurrent")
KIND_OF_CLASS = {f"{name}_Stmt": kind for kind, names in KINDS.items() for name in names.split()}
LITERALS = {"Int": "integer", "Real": "real", "Logical": "logical", "Char": "character", "Binary": "character"}
LITERALS |= {"Octal": "character", "Hex": "character"}


def by_the_reader(text, fixed_form=False):
    """For each unit: its kind, name and lines, its statements, its variables, and its assignments and calls."""
    found = []
    for unit in (unit for top in read_units(read_lines(text, fixed_form)) for unit in top.walk()):
        kinds = [(line.number, line.label, kind_of(line.text)) for line in unit.lines if line.text]
        kinds = [(line, label, "loop" if kind in LOOPS else kind) for line, label, kind in kinds]
        symbols = unit.declarations.symbols.values()
        actions = (each for each in statements.walk(unit.body) if isinstance(each, statements.Assign | statements.Call))
        found.append(
            {
                "unit": (unit.kind, unit.name, unit.line, unit.end_line),
                "statements": [each for each in kinds if each[2] != "declaration"],
                "variables": {each.name for each in symbols if each.typed and each.type != "procedure"},
                "expressions": [
                    (each.line, *map(unbracketed, statements.expressions(each)))
                    for each in sorted(actions, key=lambda each: each.line)
                ],
            }
        )
    return found


def by_fparser(text, fixed_form=False):
    reader = FortranStringReader(text, ignore_comments=True, include_omp_conditional_lines=True)
    reader.set_format(FortranFormat(not fixed_form, False))
    try:
        return list(units(PROGRAM(reader)))
    finally:
        SYMBOL_TABLES.clear()


def class_of(node):
    return type(node).__name__


def leaves(node):
    return [leaf for child in node.content for leaf in leaves(child)] if isinstance(node, BlockBase) else [node]


def units(parent):
    for node in parent.content:
        if class_of(node).endswith("Subprogram_Part"):
            yield from units(node)
        elif class_of(node) in UNITS:
            yield described(node)
            yield from units(node)


def described(unit):
    parts = {class_of(part): part.content for part in unit.content if isinstance(part, BlockBase)}
    executed = [leaf for node in parts.get("Execution_Part", ()) for leaf in leaves(node)]
    executed = [each for each in executed if each.item and kind_named(each) not in ("format", "data")]
    first, last = unit.content[0], unit.content[-1]
    declared = []
    for node in parts.get("Specification_Part", ()):
        if isinstance(node, f2003.Type_Declaration_Stmt):
            declared += [entity.items[0] for entity in node.items[2].items]
        elif isinstance(node, f2003.Enum_Def):
            declared += [str(each).partition(" =")[0] for line in node.content[1:-1] for each in line.items[1].items]
    return {
        "unit": (UNITS[class_of(unit)], str(first.get_name()).lower(), first.item.span[0], last.item.span[0]),
        "statements": [(each.item.span[0], str(each.item.label or ""), kind_named(each)) for each in executed],
        "variables": {str(name).lower() for name in declared},
        "expressions": [(each.item.span[0], *trees) for each in executed if (trees := expressions(each))],
    }


def kind_named(statement):
    name = class_of(statement)
    return KIND_OF_CLASS.get(name, name.removesuffix("_Stmt").lower().replace("_", "-"))


def expressions(statement):
    if class_of(statement) in ("If_Stmt", "Where_Stmt", "Forall_Stmt"):
        return expressions(statement.items[1])
    if isinstance(statement, f2003.Pointer_Assignment_Stmt):
        target, bounds, value = statement.items
        return with_arguments(target, bounds) if bounds else tree(target), tree(value)
    if isinstance(statement, f2003.Assignment_Stmt):
        return tree(statement.items[0]), tree(statement.items[2])
    if isinstance(statement, f2003.Call_Stmt):
        return (with_arguments(*statement.items) if statement.items[1] else tree(statement.items[0]),)
    return ()


def unbracketed(expr):
    """The shape of a tree says all that its brackets do. A call's empty brackets go too, as fparser drops them."""
    if isinstance(expr, Op) and expr.op == BRACKETS:
        return unbracketed(expr.operands[0])
    if isinstance(expr, Ref):
        expr = Ref(tuple(Part(part.name, part.args or None) for part in expr.parts))
    return map_children(expr, unbracketed)


def trees(node):
    return () if node is None else tuple(map(tree, node.items)) if class_of(node).endswith("_List") else (tree(node),)


def with_arguments(designator, arguments):
    *before, last = tree(designator).parts
    return Ref((*before, Part(last.name, (last.args or ()) + trees(arguments) or None)))


def tree(node):
    """One of fparser's expressions as one of the reader's."""
    if node is None:
        return None
    name, items = class_of(node), getattr(node, "items", ())
    if isinstance(node, f2003.Name) or name == "Intrinsic_Name":
        return named(str(node).lower())
    if name == "Complex_Literal_Constant":
        return Op("complex", tuple(map(tree, items)))
    if name.startswith("Signed_") and items[0][0] in "+-":
        return Op(items[0][0], (tree(f2003.Expr(str(node)[1:])),))
    if name.endswith("_Constant"):
        return Literal(squeeze(str(node)), LITERALS[name.removeprefix("Signed_").partition("_")[0]])
    if name == "Parenthesis":
        return tree(items[1])
    if name in ("Data_Ref", "Procedure_Designator", "Proc_Component_Ref", "Data_Pointer_Object"):
        return Ref(tuple(part for item in items if item != "%" for part in tree(item).parts))
    if isinstance(node, f2003.CallBase):
        return with_arguments(*items)
    if name in ("Subscript_Triplet", "Substring_Range", "Bounds_Spec", "Bounds_Remapping"):
        return Range(*map(tree, items))
    if name in ("Actual_Arg_Spec", "Component_Spec"):
        return Keyword(str(items[0]).lower(), tree(items[1]))
    if name == "Array_Constructor":
        return Op("[]", trees(items[1].items[1] if class_of(items[1]) == "Ac_Spec" else items[1]))
    if name == "Ac_Implied_Do":
        counter, bounds = items[1].items
        body = replace_names(Op("[]", trees(items[0])), {str(counter).lower(): Op("?", ())})
        return Op("implied do", (body, *map(tree, bounds)))
    operator = squeeze(str(items[-2]))
    return Op(OPERATOR_SPELLINGS.get(operator, operator), tuple(map(tree, (*items[:-2], items[-1]))))
