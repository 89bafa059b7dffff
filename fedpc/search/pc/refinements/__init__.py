"""Where PC departs from the textbook. None of it changes the graph that an oracle gives.

| module             | the trap that it avoids                                               |
| ------------------ | --------------------------------------------------------------------- |
| `bystanders`       | irrelevant variables drown a true edge, and make for millions of sets |
| `near_copies`      | two versions of one measure explain each other's edges away           |
| `deterministic`    | a function of a variable keeps all that variable's edges              |
| `weak_separations` | a set raises p only because it loses rows or sites                    |
| `thinning`         | a dense graph has too many sets                                       |
| `collider_votes`   | one lucky separating set makes a false collider                       |

`adjacencies` says where in the search for adjacencies each of the first five acts.
"""
