"""scikit-learn estimators. Users import them from `stratafit.models`."""
