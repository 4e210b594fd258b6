"""Routines that nest to any depth, in each way that Fortran can. Each also has a plain nest that is worth threads."""


def routine(body, declarations=""):
    nest = "do j = 1, 500\ndo i = 1, 500\na(i,j) = sqrt(a(i,j))\nend do\nend do\n"
    return f"subroutine s(a, n, x)\nreal(8) :: a(500,500), x\n{declarations}{body}{nest}end\n"


def ifs(depth):
    return routine("if (n > 0) then\n" * depth + "x = 1\n" + "end if\n" * depth)


def loops(depth):
    return routine("".join(f"do k{n} = 1, n\n" for n in range(depth)) + "x = 1\n" + "end do\n" * depth)


def blocks(depth):
    return routine("block\n" * depth + "x = 1\n" + "end block\n" * depth)


def regions(depth):
    return routine("!$omp parallel\n" * depth + "x = 1\n" + "!$omp end parallel\n" * depth)


def one_line_ifs(depth):
    return routine("if (n > 0) &\n" * depth + "x = 1\n")


def indices(count):
    return routine("do concurrent (" + ", &\n".join(f"k{n} = 1:n" for n in range(count)) + ")\nx = 1\nend do\n")


def interfaces(depth):
    opening = "".join(f"interface\nsubroutine p{n}(p{n + 1})\n" for n in range(depth))
    return routine("", opening + "end subroutine\nend interface\n" * depth)


def brackets(depth):
    return routine("x = &\n" + "abs(&\n" * depth + "x" + ")&\n" * depth + "+ 1\n")


def powers(count):
    return routine("x = &\n" + "x ** &\n" * count + "2\n")


def signs(count):
    return routine("x = &\n" + "- &\n" * count + "x\n")


def terms(count):
    return routine("x = &\n" + "".join(f"a({n % 500 + 1},n) + &\n" for n in range(count)) + "1\n")


def else_ifs(count):
    return routine(
        "if (n == 0) then\n" + "".join(f"else if (n == {n}) then\nx = {n}\n" for n in range(count)) + "end if\n"
    )


def cases(count):
    return routine("select case (n)\n" + "".join(f"case ({n})\nx = {n}\n" for n in range(count)) + "end select\n")


def case_values(count):
    return routine("select case (n)\ncase (" + ", &\n".join(map(str, range(count))) + ")\nx = 1\nend select\n")
