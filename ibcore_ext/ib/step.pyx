"""One iteration of the IB equations: two matrix products and a softmax.

A `table` q(t, y), of shape (T, Y), generates the encoder

    q(t|x) = softmax over t of (log q(t) + beta sum_y p(y|x) log q(y|t)) / alpha,

and that encoder's own table is the `image`. Rows are taken in blocks, so the encoder is never whole
in memory. A block's logits are (T, block), so that the softmax is vectorised for any T. The
`weights` log q(y|t) / p(y) and the `sums` are (T, Y) for dense rows and (Y, T) for sparse ones.
"""

from scipy.linalg.cython_blas cimport dgemm, sgemm

import numpy as np

from ibcore_ext.ib.rows cimport Row, row_of

include "../vector.pxi"

cdef enum:
    BLOCK = 400  # an odd number of cache lines, so that the rows of a block do not share cache sets
    SPARSE_BLOCK = 80
    PROBE_RANGE = 20  # nats each way; a row's weight for a probe is clipped to this
    AHEAD = 8  # entries between asking for a row of a table and using it
    SMALL_PRODUCT = 2048  # below this many multiplications, calling BLAS costs more than it saves
    SPARSE_ENCODER = 6  # an encoder with under one entry in this many is applied entry by entry


cdef class Step:
    """The iteration on some rows, with its buffers.

    If `elsewhere(bias, weights, beta, alpha)` is given, it does the pass over the rows instead, and
    returns the image and H(T|X); see `absorb`.
    """

    def __init__(self, Rows rows, Pulse pulse, elsewhere=None):
        self.rows = rows
        self.pulse = pulse
        self.elsewhere = elsewhere
        for share in rows.marginal:
            self.inverse_marginal.push_back(1 / (share + 1e-30))

    def remember_normalisers(self):
        """Make `probe` possible."""
        self.normalisers.resize(self.rows.count)

    cdef int run(self, const double* table, Py_ssize_t clusters, Setting setting,
                 double* image) except -1 nogil:
        self._reserve(clusters)
        if setting.exact:
            _prepare(self, table, clusters, self.bias.data(), self.weights.data())
        else:
            _prepare(self, table, clusters, <float*>self.bias.data(), <float*>self.weights.data())
        if self.elsewhere is not None:
            with gil:
                return self._delegate(clusters, setting, image)
        if setting.exact:
            _absorb(self, self.bias.data(), self.weights.data(), clusters, setting, 0,
                    self.rows.count, image)
        else:
            _absorb(self, <float*>self.bias.data(), <float*>self.weights.data(), clusters, setting,
                    0, self.rows.count, image)
        return 0

    cdef int probe(self, const double* table, Py_ssize_t clusters, Setting setting,
                   double* image) except -1 nogil:
        """Step clusters that are too light to change the solution of the last exact step.

        Their rows of `table` sum to 1. Those of `image` sum to the factors by which they grow.
        """
        cdef double conditional_entropy = self.conditional_entropy
        self.is_probing = True
        self.run(table, clusters, setting, image)
        self.is_probing = False
        self.conditional_entropy = conditional_entropy
        return 0

    cdef int _reserve(self, Py_ssize_t clusters) except -1 nogil:
        if <Py_ssize_t>self.bias.size() < clusters:
            self.bias.resize(clusters)
            self.scratch.resize(max(clusters, 2 * BLOCK))
            self.logits.resize(clusters * min(BLOCK, self.rows.count))
            self.weights.resize(clusters * self.rows.width)
            self.sums.resize(clusters * self.rows.width)
        return 0

    cdef int _delegate(self, Py_ssize_t clusters, Setting setting, double* image) except -1:
        cdef Py_ssize_t size = clusters * self.rows.width
        dtype = np.float64 if setting.exact else np.float32
        # Copies: after Ctrl-C, other threads still read these when this step has been freed.
        bias = np.frombuffer(<double[:clusters]>self.bias.data(), dtype, clusters).copy()
        weights = np.frombuffer(<double[:size]>self.weights.data(), dtype, size).copy()
        result, entropy = self.elsewhere(bias, weights, setting.beta, setting.alpha)
        self.conditional_entropy = entropy
        np.asarray(<double[:size]>image)[:] = result.reshape(size)
        return 0

    def absorb(self, const real[::1] bias, const real[::1] weights, double beta, double alpha,
               Py_ssize_t start, Py_ssize_t stop):
        """Return what rows `start` to `stop` add to the image and (in float64 only) to H(T|X)."""
        cdef Py_ssize_t clusters = len(bias)
        image = np.empty((clusters, self.rows.width))
        cdef double[:, ::1] view = image
        with nogil:
            self._reserve(clusters)
            _absorb(self, &bias[0], &weights[0], clusters, Setting(beta, alpha, real is double),
                    start, stop, &view[0, 0])
        return image, self.conditional_entropy

    def apply(self, const double[:, ::1] table, double beta, double alpha,
              double[:, ::1] encoder=None, int[::1] labels=None):
        """Return the image of `table` in float64, and fill in its encoder or that one's argmax."""
        image = np.empty((len(table), self.rows.width))
        cdef double[:, ::1] view = image
        self.encoder = <double*>NULL if encoder is None else &encoder[0, 0]
        self.labels = <int*>NULL if labels is None else &labels[0]
        with nogil:
            self.run(&table[0, 0], table.shape[0], Setting(beta, alpha, True), &view[0, 0])
        self.encoder = NULL
        self.labels = NULL
        return image


cdef wide _prepare(
    Step step, const double* table, Py_ssize_t clusters, real* bias, real* weights
) noexcept nogil:
    """Dividing by p(y) leaves the softmax as it is, and keeps float32 sums small."""
    cdef Py_ssize_t width = step.rows.width
    cdef Py_ssize_t t, y
    cdef real* target = <real*>step.sums.data() if step.rows.is_sparse else weights
    cdef double* inverses = step.inverse_marginal.data()
    cdef double mass, scale
    for t in range(clusters):
        mass = sum_of(table + t * width, width)
        scale = 1 / mass
        bias[t] = mass
        for y in range(width):
            target[t * width + y] = table[t * width + y] * scale * inverses[y]
    # In one run each, since a row of a small table would not fill a vector.
    for t in range(clusters):
        bias[t] = log_of(bias[t])
    for y in range(clusters * width):
        target[y] = log_of(target[y])
    if step.rows.is_sparse:
        _transpose(target, clusters, width, weights)


cdef int _absorb(
    Step step, const real* bias, const real* weights, Py_ssize_t clusters, Setting setting,
    Py_ssize_t start, Py_ssize_t stop, double* image,
) except -1 nogil:
    cdef Py_ssize_t first = start
    cdef Py_ssize_t width = step.rows.width
    cdef Py_ssize_t count
    cdef real* logits = <real*>step.logits.data()
    cdef real* sums = <real*>step.sums.data()
    cdef real* scratch = <real*>step.scratch.data()
    cdef double* normalisers
    step.conditional_entropy = 0
    memset(sums, 0, clusters * width * sizeof(real))
    while first < stop:
        count = min(SPARSE_BLOCK if step.rows.is_sparse else BLOCK, stop - first)
        if step.rows.is_sparse:
            _sparse_logits(step.rows, first, count, weights, clusters, logits, scratch)
        else:
            _dense_logits(_values(step.rows, first, bias), count, width, weights, clusters, logits)
        normalisers = step.normalisers.data() + first if step.normalisers.size() else NULL
        if step.is_probing:
            _ratios(logits, clusters, count, setting, step.rows.mass + first, normalisers, scratch)
        else:
            step.conditional_entropy += _softmax(
                logits, bias, clusters, count, setting, step.rows.mass + first, normalisers, scratch
            )
        if step.encoder or step.labels:
            _record(step, logits, scratch + BLOCK, clusters, first, count)
        _weigh(logits, clusters, count, scratch)
        if step.rows.is_sparse:
            _sparse_sums(step.rows, first, count, logits, clusters, sums, scratch)
        else:
            _dense_sums(_values(step.rows, first, bias), count, width, logits, clusters, sums)
        step.pulse.beat(clusters * (step.rows.starts[first + count] - step.rows.starts[first]
                                    + 40.0 * count))
        first += count
    if step.rows.is_sparse:
        _transpose(sums, width, clusters, image)
    else:
        _transpose(sums, 1, clusters * width, image)
    return 0


cdef void _record(
    Step step, const real* weights, const real* totals, Py_ssize_t clusters, Py_ssize_t first,
    Py_ssize_t count,
) noexcept nogil:
    cdef Py_ssize_t i, t, best
    for i in range(count):
        best = 0
        for t in range(clusters):
            if step.encoder:
                step.encoder[(first + i) * clusters + t] = weights[t * count + i] / totals[i]
            if weights[t * count + i] > weights[best * count + i]:
                best = t
        if step.labels:
            step.labels[first + i] = best


cdef inline const real* _values(Rows rows, Py_ssize_t x, const real* like) noexcept nogil:
    if real is float:
        return rows.narrow_values.data() + rows.starts[x]
    else:
        return rows.values + rows.starts[x]


ctypedef fused other_real:
    float
    double


cdef inline void _transpose(
    const real* source, Py_ssize_t height, Py_ssize_t width, other_real* target
) noexcept nogil:
    cdef Py_ssize_t tile, i, j
    if height == 1:
        for j in range(width):
            target[j] = source[j]
        return
    for tile in range(0, height, 16):
        for j in range(width):
            for i in range(tile, min(tile + 16, height)):
                target[j * height + i] = source[i * width + j]


cdef wide_double _softmax(
    real* logits, const real* bias, Py_ssize_t clusters, Py_ssize_t count, Setting setting,
    const double* mass, double* normalisers, real* scratch,
) noexcept nogil:
    """Exponentiate in place, and return the block's part of H(T|X).

    Leaves p(x) over each row's total in `scratch`, and the totals themselves from `scratch[BLOCK]`.
    """
    cdef real peak[BLOCK]
    cdef real total[BLOCK]
    cdef real moment[BLOCK]
    cdef real beta = setting.beta
    cdef real sharpness = 1 / max(setting.alpha, 1e-20)
    # Weights that rounding would lose anyway become zero, which keeps the encoder sparse.
    cdef real cutoff = -21 if real is float else -47
    cdef real lost = 1e-9 if real is float else 1e-20
    cdef real least = 1e-12 if real is float else 1e-140
    cdef real exponent, weight, offset
    cdef real* line
    cdef double entropy = 0
    cdef Py_ssize_t t, i
    for i in range(count):
        peak[i] = -INFINITY
        total[i] = 0
        moment[i] = 0
    for t in range(clusters):
        line = logits + t * count
        offset = bias[t]
        for i in range(count):
            line[i] = offset + beta * line[i]
            peak[i] = larger(peak[i], line[i])
    for t in range(clusters):
        line = logits + t * count
        for i in range(count):
            exponent = larger(<real>((line[i] - peak[i]) * sharpness), cutoff)
            weight = larger(<real>(exp_of(exponent) - lost), <real>0)
            line[i] = weight
            total[i] += weight
            if real is double:
                moment[i] += weight * exponent
    for i in range(count):
        scratch[i] = <real>mass[i] / total[i] if mass[i] > least else 0
        scratch[BLOCK + i] = total[i]
        if real is double:
            entropy += mass[i] * (log_of(total[i]) - moment[i] / total[i])
    if real is double and normalisers:
        for i in range(count):
            normalisers[i] = peak[i] + log_of(total[i])
    return entropy


cdef wide _ratios(
    real* logits, Py_ssize_t clusters, Py_ssize_t count, Setting setting, const double* mass,
    const double* normalisers, real* scale,
) noexcept nogil:
    """Exponentiate in place, against given normalisers. Leaves what weighs each row in `scale`."""
    cdef real offset[BLOCK]
    cdef real beta = setting.beta
    cdef real exponent
    cdef real* line
    cdef Py_ssize_t t, i
    for i in range(count):
        offset[i] = normalisers[i] + PROBE_RANGE
        scale[i] = mass[i] / exp_of(<double>-PROBE_RANGE) if mass[i] > 1e-12 else 0
    for t in range(clusters):
        line = logits + t * count
        for i in range(count):
            exponent = smaller(<real>(beta * line[i] - offset[i]), <real>0)
            line[i] = exp_of(larger(exponent, <real>(-2 * PROBE_RANGE)))
            line[i] = line[i] if exponent > -2 * PROBE_RANGE else 0


cdef wide _weigh(
    real* logits, Py_ssize_t clusters, Py_ssize_t count, const real* scale
) noexcept nogil:
    cdef Py_ssize_t t, i
    for t in range(clusters):
        for i in range(count):
            logits[t * count + i] *= scale[i]


cdef inline void _gemm(
    char* layout, int m, int n, int k, const real* a, int lda, const real* b, real keep, real* c
) noexcept nogil:
    cdef real one = 1
    if real is float:
        sgemm(layout, b"N", &m, &n, &k, &one, <float*>a, &lda, <float*>b, &k, &keep, c, &m)
    else:
        dgemm(layout, b"N", &m, &n, &k, &one, <double*>a, &lda, <double*>b, &k, &keep, c, &m)


cdef wide _dense_logits(
    const real* values, Py_ssize_t count, Py_ssize_t width, const real* weights,
    Py_ssize_t clusters, real* logits,
) noexcept nogil:
    cdef Py_ssize_t t, i, y
    cdef real total
    if count * width * clusters > SMALL_PRODUCT:
        _gemm(b"T", count, clusters, width, values, width, weights, <real>0, logits)
        return
    for t in range(clusters):
        for i in range(count):
            total = 0
            for y in range(width):
                total += weights[t * width + y] * values[i * width + y]
            logits[t * count + i] = total


cdef wide _dense_sums(
    const real* values, Py_ssize_t count, Py_ssize_t width, const real* joint, Py_ssize_t clusters,
    real* sums,
) noexcept nogil:
    cdef Py_ssize_t used = 0
    cdef Py_ssize_t t, i
    if count * width * clusters > SMALL_PRODUCT:
        for i in range(clusters * count):
            used += joint[i] != 0
        if used * SPARSE_ENCODER > clusters * count or width < 32:
            _gemm(b"N", width, clusters, count, values, width, joint, <real>1, sums)
            return
    for t in range(clusters):
        for i in range(count):
            if joint[t * count + i] != 0:
                add_scaled(sums + t * width, values + i * width, joint[t * count + i], width)


cdef inline void _prefetch(
    Rows rows, const int* column, const real* table, Py_ssize_t clusters
) noexcept nogil:
    cdef Py_ssize_t line
    if column + AHEAD < rows.columns + rows.entries:
        for line in range(min(clusters * <Py_ssize_t>sizeof(real) // 64 + 1, 5)):
            prefetch(<const char*>(table + column[AHEAD] * clusters) + 64 * line)


cdef wide _sparse_logits(
    Rows rows, Py_ssize_t first, Py_ssize_t count, const real* weights, Py_ssize_t clusters,
    real* logits, real* line,
) noexcept nogil:
    cdef Py_ssize_t i, j, t
    cdef Row row
    cdef const real* values
    for i in range(count):
        row = row_of(rows, first + i)
        values = _values(rows, first + i, weights)
        memset(line, 0, clusters * sizeof(real))
        for j in range(row.length):
            _prefetch(rows, row.columns + j, weights, clusters)
            add_scaled(line, weights + row.columns[j] * clusters, values[j], clusters)
        for t in range(clusters):
            logits[t * count + i] = line[t]


cdef wide _sparse_sums(
    Rows rows, Py_ssize_t first, Py_ssize_t count, const real* joint, Py_ssize_t clusters,
    real* sums, real* line,
) noexcept nogil:
    cdef Py_ssize_t i, j, t
    cdef Row row
    cdef const real* values
    for i in range(count):
        row = row_of(rows, first + i)
        values = _values(rows, first + i, joint)
        for t in range(clusters):
            line[t] = joint[t * count + i]
        for j in range(row.length):
            _prefetch(rows, row.columns + j, sums, clusters)
            add_scaled(sums + row.columns[j] * clusters, line, values[j], clusters)
