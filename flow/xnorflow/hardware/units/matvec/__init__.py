"""The matrix-vector unit. docs/matvec.md says how it works.

- Choosing one: `offers` asks `foldings` for the best few, which `size` has priced from the `matrix`, with the
  formulas of `products` and `staging`.
- Describing one: `unit`, with its `dimensions` and its `control`.
- Building one: `arithmetic` makes a netlist from products in one of the `styles`, `starts` and `tables`, and `module`
  writes it out. `packing` lays out the products that share a DSP, and `digits` lets a wired unit take several steps.
"""
