// Tabulates a few formulas over a grid, in the parser's bulk mode.
#include <cstdio>
#include <numeric>
#include <vector>

#include "muParser.h"

int main()
{
	const int side = 1500;
	std::vector<double> x(side), y(side), values(side);
	mu::Parser parser;
	parser.DefineVar("x", x.data());
	parser.DefineVar("y", y.data());
	for (const char *formula : {"x^2 + 3*x*y - y^3/7", "sin(x)*exp(-y) + sqrt(x*x + y*y)",
				    "x > y ? min(x, 2*y) : max(x, y/2) + abs(x - 1)"}) {
		parser.SetExpr(formula);
		double sum = 0;
		for (int row = 0; row < side; row++) {
			for (int column = 0; column < side; column++) {
				x[column] = column * 0.002;
				y[column] = row * 0.002;
			}
			parser.Eval(values.data(), side);
			sum = std::accumulate(values.begin(), values.end(), sum);
		}
		std::printf("%s: %g\n", formula, sum);
	}
}
