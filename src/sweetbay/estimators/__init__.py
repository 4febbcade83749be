"""The scikit-learn faces of the layers below."""
