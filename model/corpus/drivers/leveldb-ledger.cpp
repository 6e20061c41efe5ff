// Books payments to random accounts, then totals the ledger and deletes it.
#include <cstdio>
#include <memory>
#include <random>
#include <string>

#include "leveldb/db.h"

static long book_and_total(leveldb::DB &ledger)
{
	std::mt19937 random;
	for (int payment = 0; payment < 200000; payment++) {
		std::string account = "account/" + std::to_string(random() % 100000);
		std::string balance = "0";
		ledger.Get({}, account, &balance);
		ledger.Put({}, account, std::to_string(std::stol(balance) + random() % 1000));
	}
	long total = 0;
	std::unique_ptr<leveldb::Iterator> entry(ledger.NewIterator({}));
	for (entry->SeekToFirst(); entry->Valid(); entry->Next())
		total += std::stol(entry->value().ToString());
	return total;
}

int main()
{
	leveldb::Options options;
	options.create_if_missing = true;
	leveldb::DB *ledger;
	if (!leveldb::DB::Open(options, "ledger.db", &ledger).ok())
		return 1;
	std::printf("%ld\n", book_and_total(*ledger));
	delete ledger;
	return !leveldb::DestroyDB("ledger.db", options).ok();
}
