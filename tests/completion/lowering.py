"""Inspection of the program that JAX would compile for an accelerator, without one."""


def lower_to_text(function, platform, *arguments):
    return function.trace(*arguments).lower(lowering_platforms=(platform,)).as_text()


def assert_full_precision(program):
    """Asserts that no matrix product of the program may use TF32 or bfloat16."""
    lines = [line for line in program.splitlines() if "stablehlo.dot_general" in line]
    # Without a contracting dimension, the operation is an elementwise product.
    products = [line for line in lines if "contracting_dims = [] x []" not in line]
    assert all("precision = [HIGHEST, HIGHEST]" in line for line in products), products
