import json
import sys
import time

import numpy as np

table = np.loadtxt("train.csv", delimiter=",", skiprows=1, dtype=str)
sizes, labels = table[:, :2].astype(float), table[:, 2]
species = np.unique(labels)
means = np.array([sizes[labels == name].mean(axis=0) for name in species])
time.sleep(1.5)  # stands for loading a real model, which takes longer than any one test may

for request in map(json.loads, sys.stdin):
    leaf = np.array([request["input"]["width"], request["input"]["height"]], dtype=float)
    nearest = species[np.linalg.norm(means - leaf, axis=1).argmin()]
    print(json.dumps({"id": request["id"], "output": nearest}), flush=True)
