"""Tell three species of iris apart by four measurements (data: Anderson and Fisher)."""

from sklearn.datasets import load_iris
from sklearn.metrics import classification_report, confusion_matrix
from sklearn.model_selection import cross_val_predict

from sweetbay import GaussianNB

iris = load_iris()
X, species = iris.data, iris.target_names[iris.target]

predicted = GaussianNB().fit(X, species).predict(X)
print(f"Right on the rows it learned from: {sum(predicted == species)} of {len(X)}\n")
print(classification_report(species, predicted))
print("Confusion matrix (a row is a true species, a column a predicted one)")
print(confusion_matrix(species, predicted))

held_out = cross_val_predict(GaussianNB(), X, species, cv=5)
print(f"\nRight on rows it had not seen, by 5-fold cross-validation: {sum(held_out == species)} of {len(X)}")
