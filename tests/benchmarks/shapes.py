"""Generators of Fortran that grows in one direction, each as a tree of files for a size."""


def statements_in_one_loop(count):
    updates = "".join(f"a(i,j) = a(i,j) * 0.5d0 + b(i-1,j) * {n}d0\n" for n in range(1, count + 1))
    head = "subroutine s(a, b)\nreal(8) :: a(500,500), b(500,500)\ninteger :: i, j\ndo j = 2, 499\ndo i = 2, 499\n"
    return {"s.f90": f"{head}{updates}end do\nend do\nend\n"}


def inner_loops_in_one_nest(count):
    """As column physics has them, each with an array of its own."""
    arrays = "".join(f"real(8) :: x{n}(500,500)\n" for n in range(count + 1))
    loops = "".join(
        f"do i = 2, 499\nx{n + 1}(i,j) = x{n}(i-1,j) + sqrt(abs(x{n}(i,j)))\nend do\n" for n in range(count)
    )
    routine = f"subroutine s()\ninteger :: i, j\ndo j = 2, 499\n{loops}end do\nend subroutine\n"
    return {
        "m.f90": f"module m\n{arrays}contains\n{routine}end module\n",
        "p.f90": "program p\nuse m\ndo it = 1, 100\ncall s()\nend do\nprint *, sum(x1)\nend\n",
    }


def modules_used_without_only(count):
    """Each module uses the three before it, so it can see the names of them all."""
    files = {"m0.f90": "module m0\nreal(8) :: a(500,500), b(500,500)\nend module\n"}
    nest = "do j = 2, 499\ndo i = 2, 499\na(i,j) = a(i,j) + sqrt(b(i-1,j))\nend do\nend do\n"
    for n in range(1, count + 1):
        uses = "".join(f"use m{used}\n" for used in range(n - 1, max(n - 4, -1), -1))
        scalars = "".join(f"real(8) :: c{n}_{each}\n" for each in range(10))
        routine = f"subroutine s{n}()\ninteger :: i, j\n{nest}end subroutine\n"
        files[f"m{n}.f90"] = f"module m{n}\n{uses}{scalars}contains\n{routine}end module\n"
    calls = "".join(f"call s{n}()\n" for n in range(1, count + 1))
    files["p.f90"] = f"program p\nuse m{count}\ndo it = 1, 100\n{calls}end do\nprint *, sum(a)\nend\n"
    return files
