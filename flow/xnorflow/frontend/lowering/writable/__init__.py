"""The layers of a writable build, which must be the same for every model of the same shapes and declared types.

Elsewhere the walk looks at a model's numbers, and builds the least that they need. Here each layer gets room for any
numbers, and only its tables take them. Three rules keep that so:

- A stream's type and range follow from types and shapes alone. What this model's numbers really reach is its `used`,
  which may choose a scale, but never a width.
- What a layer is, and how long its tables are, follows from the operators: `symbolic/declared.py` says what those tell.
- A number that does not fit its room is refused. It is never clipped, unless that changes no result.

rooms        the classes and widths that the others share
products     weights in their declared type
thresholds   an activation as a table with a step for each declared level
scaling      multipliers of a fixed width: wide quantisers, and fixed point
sums         sums of branches
maxima       what makes every channel rise before a MaxPool, and moves thresholds past it
"""
