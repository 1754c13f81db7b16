"""Products of small matrices. Four rows at once share each load of the vector."""

from notchcast_kernels.arrays import F64
from notchcast_kernels.jit import kernel
from notchcast_kernels.lanes import lanes, total


@kernel
def dot(left: F64, right: F64) -> float:
    products = 0.0
    for i in lanes(left.size):
        products += left[i] * right[i]
    return total(products)


@kernel
def scale(vector: F64, factor: float) -> None:
    for i in lanes(vector.size):
        vector[i] *= factor


@kernel
def multiply(matrix: F64, vector: F64, out: F64) -> None:
    """out[:rows] = matrix · vector

    The four are a quarter of the matrix apart, so each reads straight on through memory, which the
    processor fetches ahead. The last row stands in for any beyond it.
    """
    last, quarter = matrix.shape[0] - 1, (matrix.shape[0] + 3) >> 2
    for first in range(quarter):
        second, third = min(first + quarter, last), min(first + 2 * quarter, last)
        fourth = min(first + 3 * quarter, last)
        a = b = c = d = 0.0
        for column in lanes(matrix.shape[1]):
            value = vector[column]
            a += matrix[first, column] * value
            b += matrix[second, column] * value
            c += matrix[third, column] * value
            d += matrix[fourth, column] * value
        out[first], out[second], out[third], out[fourth] = total(a), total(b), total(c), total(d)


@kernel
def multiply_symmetric(lower: F64, vector: F64, out: F64, by_row: F64) -> None:
    """From the lower half. Each element serves its row and its column. `by_row` is scratch."""
    for i in lanes(out.size):
        out[i] = 0.0
    _multiply_corner(lower, vector, 0, out.size % 4, by_row)
    for top in range(out.size % 4, out.size, 4):
        _multiply_corner(lower, vector, top, 4, by_row)
        w, x, y, z = vector[top], vector[top + 1], vector[top + 2], vector[top + 3]
        a = b = c = d = 0.0
        for column in lanes(top):
            first, second = lower[top, column], lower[top + 1, column]
            third, fourth = lower[top + 2, column], lower[top + 3, column]
            value = vector[column]
            a, b = a + first * value, b + second * value
            c, d = c + third * value, d + fourth * value
            out[column] += first * w + second * x + third * y + fourth * z
        for row, products in enumerate((total(a), total(b), total(c), total(d))):
            by_row[top + row] += products
    for i in lanes(out.size):
        out[i] += by_row[i]


@kernel
def _multiply_corner(lower: F64, vector: F64, top: int, size: int, out: F64) -> None:
    """By a square on the diagonal."""
    for i in range(size):
        product = 0.0
        for j in range(size):
            product += lower[top + max(i, j), top + min(i, j)] * vector[top + j]
        out[top + i] = product
