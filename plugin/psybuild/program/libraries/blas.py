"""BLAS, and the common routines of LAPACK, in each precision. They keep nothing.

They are thread-safe as specified. But a threaded BLAS rounds differently inside a parallel region, and some serial
builds share a buffer, so a loop that calls them is threaded only on the user's promise.
"""

from psybuild.program.libraries.table import Library, LibraryRoutine, parameters, signatures

_EVERY_TYPE = signatures("""
    axpy = n alpha x[] incx y[]:inout incy
    copy = n x[] incx y[]:out incy
    scal = n alpha x[]:inout incx
    swap = n x[]:inout incx y[]:inout incy
    gemv = trans m n alpha a[] lda x[] incx beta y[]:inout incy
    gbmv = trans m n kl ku alpha a[] lda x[] incx beta y[]:inout incy
    trmv trsv = uplo trans diag n a[] lda x[]:inout incx
    tbsv = uplo trans diag n k a[] lda x[]:inout incx
    gemm = transa transb m n k alpha a[] lda b[] ldb beta c[]:inout ldc
    symm = side uplo m n alpha a[] lda b[] ldb beta c[]:inout ldc
    syrk = uplo trans n k alpha a[] lda beta c[]:inout ldc
    syr2k = uplo trans n k alpha a[] lda b[] ldb beta c[]:inout ldc
    trmm trsm = side uplo transa diag m n alpha a[] lda b[]:inout ldb
    gesv = n nrhs a[]:inout lda ipiv[]:out b[]:inout ldb info:out
    getrf = m n a[]:inout lda ipiv[]:out info:out
    getrs = trans n nrhs a[] lda ipiv[] b[]:inout ldb info:out
    getri = n a[]:inout lda ipiv[] work[]:out lwork info:out
    gbsv = n kl ku nrhs ab[]:inout ldab ipiv[]:out b[]:inout ldb info:out
    gbtrf = m n kl ku ab[]:inout ldab ipiv[]:out info:out
    gbtrs = trans n kl ku nrhs ab[] ldab ipiv[] b[]:inout ldb info:out
    gtsv = n nrhs dl[]:inout d[]:inout du[]:inout b[]:inout ldb info:out
    gttrf = n dl[]:inout d[]:inout du[]:inout du2[]:out ipiv[]:out info:out
    gttrs = trans n nrhs dl[] d[] du[] du2[] ipiv[] b[]:inout ldb info:out
    ptsv = n nrhs d[]:inout e[]:inout b[]:inout ldb info:out
    pttrf = n d[]:inout e[]:inout info:out
    posv = uplo n nrhs a[]:inout lda b[]:inout ldb info:out
    potrf potri = uplo n a[]:inout lda info:out
    potrs = uplo n nrhs a[] lda b[]:inout ldb info:out
    sysv = uplo n nrhs a[]:inout lda ipiv[]:out b[]:inout ldb work[]:out lwork info:out
    gels = trans m n nrhs a[]:inout lda b[]:inout ldb work[]:out lwork info:out
    geqrf = m n a[]:inout lda tau[]:out work[]:out lwork info:out
    trtrs = uplo trans diag n nrhs a[] lda b[]:inout ldb info:out
    lacpy = uplo m n a[] lda b[]:out ldb
    laset = uplo m n alpha beta a[]:out lda
""")
_REAL = signatures("""
    dot = n x[] incx y[] incy
    nrm2 asum = n x[] incx
    rot = n x[]:inout incx y[]:inout incy c s
    symv = uplo n alpha a[] lda x[] incx beta y[]:inout incy
    ger = m n alpha x[] incx y[] incy a[]:inout lda
    syr = uplo n alpha x[] incx a[]:inout lda
    pttrs = n nrhs d[] e[] b[]:inout ldb info:out
    syev = jobz uplo n a[]:inout lda w[]:out work[]:out lwork info:out
    syevd = jobz uplo n a[]:inout lda w[]:out work[]:out lwork iwork[]:out liwork info:out
    stev = jobz n d[]:inout e[]:inout z[]:out ldz work[]:out info:out
    geev = jobvl jobvr n a[]:inout lda wr[]:out wi[]:out vl[]:out ldvl vr[]:out ldvr work[]:out lwork info:out
    gesvd = jobu jobvt m n a[]:inout lda s[]:out u[]:out ldu vt[]:out ldvt work[]:out lwork info:out
    orgqr = m n k a[]:inout lda tau[] work[]:out lwork info:out
""")
_COMPLEX = signatures("""
    dotc dotu = n x[] incx y[] incy
    hemv = uplo n alpha a[] lda x[] incx beta y[]:inout incy
    gerc geru = m n alpha x[] incx y[] incy a[]:inout lda
    hemm = side uplo m n alpha a[] lda b[] ldb beta c[]:inout ldc
    herk = uplo trans n k alpha a[] lda beta c[]:inout ldc
    heev = jobz uplo n a[]:inout lda w[]:out work[]:out lwork rwork[]:out info:out
""")
_IRREGULAR = signatures("isamax idamax icamax izamax scnrm2 dznrm2 = n x[] incx")


def _routines() -> dict[str, LibraryRoutine]:
    table = dict(_IRREGULAR)
    for letters, part in (("sdcz", _EVERY_TYPE), ("sd", _REAL), ("cz", _COMPLEX)):
        for letter in letters:
            table |= {letter + name: signature for name, signature in part.items()}
    return {name: LibraryRoutine("BLAS", name, parameters(each), thread_safe=True) for name, each in table.items()}


BLAS = Library("BLAS", _routines())
