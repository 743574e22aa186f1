"""A small EPANET model: R feeds A, which feeds B; B fills the tank T. The pipe from A to C is closed."""

MODEL = """\
[TITLE]
Three districts ; and a comment

[JUNCTIONS]
;ID  Elev
 a1  10
 a2  10
 b1  12
 "b 2" 12
 c1  9
[RESERVOIRS]
 R   100
[TANKS]
 T   50  3  0  5  20  0
[PIPES]
 inlet  R   a1  100 200 140 0 Open
 p1     a1  a2  100 200 140
 ab     b1  a2  100 200 140 0 Open
 p2     b1  "b 2"  100 200 140 0 CV
 p3     "b 2"  T   100 200 140 0 Open
 shut   a2  c1  100 200 140 0 Closed
[PUMPS]
 pump   b1  c1  HEAD 1
[VALVES]
[STATUS]
 pump   Closed
[CURVES]
 1  0  0
 1  4  600
[options]
 Units  LPS
[END]
"""
