"""Which of two made-up vocabularies for 40 shades of grey is nearer to the IB optimum?"""

import numpy as np

from ibcore import ib

shades = np.arange(40)
seen_as = np.exp(-0.5 * ((shades[:, None] - shades) / 3) ** 2)
vocabularies = {
    "dark, mid, light": np.eye(3)[shades * 3 // 40],
    "stripes": np.eye(3)[shades // 4 % 3],
}
print(ib.sweep(seen_as).efficiency(vocabularies).round(3))
