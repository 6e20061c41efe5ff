// Something for a C++ compiler to spend a few seconds on.
#include <algorithm>
#include <map>
#include <regex>
#include <string>
#include <vector>

std::vector<std::string> frequent_words(const std::string &text)
{
	static const std::regex word("[a-z]+");
	std::map<std::string, int> counts;
	for (std::sregex_iterator match(text.begin(), text.end(), word), end; match != end; ++match)
		counts[match->str()]++;

	std::vector<std::string> words;
	for (const auto &entry : counts)
		words.push_back(entry.first);
	std::stable_sort(words.begin(), words.end(), [&](const auto &left, const auto &right) {
		return counts[left] > counts[right];
	});
	return words;
}
