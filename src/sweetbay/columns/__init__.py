"""Lists, arrays and data-frame columns, as users hold them -> flat arrays."""
