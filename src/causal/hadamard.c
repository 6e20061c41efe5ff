#include "causal/hadamard.h"

static bool is_prime(size_t number)
{
	for (size_t divisor = 2; divisor * divisor <= number; divisor++)
		if (number % divisor == 0)
			return false;
	return true;
}

size_t hadamard_order(size_t columns)
{
	size_t order = 4;
	while (order <= columns || !is_prime(order - 1))
		order += 4;
	return order;
}

bool hadamard_entry(size_t order, size_t row, size_t column)
{
	size_t prime = order - 1;
	if (row == prime)
		return false;
	// Each row is the last one shifted, and the first marks the squares modulo the prime.
	for (size_t root = 0; root <= prime / 2; root++)
		if (root * root % prime == (row + column) % prime)
			return true;
	return false;
}
