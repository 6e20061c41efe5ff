// Loads a catalogue, queries it, raises its prices and serialises it, several times over.
#include <pugixml.hpp>

#include <iostream>
#include <sstream>

static const char *const QUERIES[] = {
	"//book[@year > 1990 and price < 20]/title",
	"//book[count(author) > 1][contains(summary, 'ten')]",
	"/catalogue/book/author[starts-with(., 't')]",
};

int main(int argc, char **argv)
{
	if (argc != 2) {
		std::cerr << "usage: query CATALOGUE.xml\n";
		return 2;
	}
	for (int round = 0; round < 12; round++) {
		pugi::xml_document document;
		pugi::xml_parse_result result = document.load_file(argv[1]);
		if (!result) {
			std::cerr << argv[1] << ": " << result.description() << '\n';
			return 1;
		}
		for (const char *query : QUERIES)
			std::cout << document.select_nodes(query).size() << ' ';
		for (pugi::xml_node book : document.child("catalogue").children("book")) {
			pugi::xml_text price = book.child("price").text();
			price.set(price.as_int() + round);
		}
		std::ostringstream text;
		document.save(text);
		std::cout << text.str().size() << '\n';
	}
}
