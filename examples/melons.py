"""Is this melon good? Naive Bayes on six rows, small enough to check by hand."""

from fractions import Fraction

import numpy as np

from sweetbay import CategoricalNB


def exact(number):
    return Fraction(number).limit_denominator(10_000)


def chance_of_yes(model, melon):
    return exact(model.predict_proba([melon])[0, 1])  # The columns follow the sorted labels: no, yes.


melons = [
    ["green", "crisp", "clear"],
    ["yellow", "thick", "vague"],
    ["green", "thick", "vague"],
    ["green", "crisp", "clear"],
    ["yellow", "thick", "vague"],
    ["green", "crisp", "clear"],
]
good = ["yes", "no", "yes", "yes", "yes", "no"]
query = ["green", "crisp", "clear"]

print("Without smoothing")
model = CategoricalNB(alpha=0).fit(melons, good)
no, yes = map(exact, np.exp(model.predict_joint_log_proba([query])[0]))
print(f"  joint: yes {yes}, no {no}")
print("  P(yes | green crisp clear) =", chance_of_yes(model, query))

print("Now no bad melon is vague. Laplace smoothing keeps that from meaning 'impossible'")
melons[1][2] = "clear"
model = CategoricalNB(alpha=1, prior_alpha=1).fit(melons, good)
print(f"  prior: yes {exact(model.label_prob_['yes'])}, no {exact(model.label_prob_['no'])}")
for texture, probability in model.condition_prob_["no"][2].items():
    print(f"  P({texture} | no) = {exact(probability)}")
print("  P(yes | green crisp clear) =", chance_of_yes(model, query))
print("  P(yes | yellow crisp clear) =", chance_of_yes(model, ["yellow", "crisp", "clear"]))
print("  with the prior unsmoothed, as by default:", chance_of_yes(CategoricalNB().fit(melons, good), query))

print("The same melons as numbers")
codes = np.array([[int(cell != first) for cell, first in zip(melon, query, strict=True)] for melon in melons])
for first_code in (0, 1):
    model = CategoricalNB(prior_alpha=1).fit(codes + first_code, good)
    print(f"  coded from {first_code}:", chance_of_yes(model, [first_code] * 3))
print("  Codes count from 0, as in scikit-learn. Coded from 1, each column has a third category, 0, that no melon has,")
print("  and smoothing gives it a share. Strings need no such care.")
