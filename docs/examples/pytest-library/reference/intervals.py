def merge(intervals):
    merged = []
    for start, end in sorted(intervals):
        if end < start:
            raise ValueError(f"({start}, {end}) ends before it starts")
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]))
        else:
            merged.append((start, end))
    return merged
