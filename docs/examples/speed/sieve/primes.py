from math import isqrt

limit = max(2, int(input()))
is_prime = bytearray([0, 0]) + bytearray([1]) * (limit - 2)
for n in range(2, isqrt(limit) + 1):
    if is_prime[n]:
        is_prime[n * n :: n] = bytes(len(range(n * n, limit, n)))
print(is_prime.count(1))
