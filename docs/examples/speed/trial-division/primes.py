from math import isqrt

print(sum(all(n % d for d in range(2, isqrt(n) + 1)) for n in range(2, int(input()))))
