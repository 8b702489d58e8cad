import argparse
import re
import sys
import unicodedata

parser = argparse.ArgumentParser()
parser.add_argument("--separator", default="-")
letters = unicodedata.normalize("NFD", sys.stdin.read())
words = re.findall("[a-z0-9]+", "".join(c for c in letters if not unicodedata.combining(c)).lower())
if not words:
    sys.exit("The title has no words.")
print(parser.parse_args().separator.join(words))
