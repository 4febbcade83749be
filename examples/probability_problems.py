"""Six textbook problems, answered exactly."""

from itertools import permutations

from sweetbay.probability import Outcomes, bayes, multiply, total

print("Conditional probability")
parts = Outcomes({"A": {"good": 475, "faulty": 25}, "B": {"good": 644, "faulty": 56}})
print("  A part from factory A is faulty:", parts.probability("faulty", given="A"))
draws = Outcomes(permutations(range(1, 16), 2))
larger = draws.probability(lambda pair: pair[0] > pair[1], given=lambda pair: pair[0] % 5 == 0)
print("  Two people draw from 1 to 15. The first, a multiple of 5, is larger:", larger)

print("The multiplication rule")
print("  Of 100 parts, 10 are faulty. Faulty, then good:", multiply("10/100", "90/99"))

print("Total probability")
print("  Of 8 parts, 6 are good. The second drawn is good:", total(["6/8", "2/8"], ["5/7", "6/7"]))
taken, clear = [0.5, 0.3, 0.2], [0.2, 0.4, 0.7]
print("  The route taken is clear:", total(taken, clear))

print("Bayes' rule")
print("  Which route it was, given that it was clear:", *bayes(taken, clear))
machine = bayes({"well set": 0.95, "badly set": 0.05}, {"well set": 0.98, "badly set": 0.55})
print("  The machine is well set, given that a part passed:", machine["well set"])
