"""How sentences become numbers."""

from sweetbay import CountVectorizer, TfidfVectorizer

vectorizer = CountVectorizer()
counts = vectorizer.fit_transform(["dog cat fish", "dog cat cat", "fish bird", "bird"]).toarray()
print("terms:", *vectorizer.get_feature_names_out())
print(counts)
print("column sums:", *counts.sum(axis=0))

sentences = ["The quick brown fox jumped over the lazy dog.", "The dog.", "The fox"]
vectorizer = TfidfVectorizer()
weights = vectorizer.fit_transform(sentences).toarray()
print(f"\ntf-idf of {sentences[0]!r}. A word weighs more for being frequent here, and less for being common elsewhere.")
for term, column in vectorizer.vocabulary_.items():
    print(f"{term:>6} {weights[0, column]:.8f}")
