// Makes, serialises, parses and summarises batches of orders: objects, JSON and regular expressions.
var state = 1;

function randomBelow(limit) {
	state = (state * 48271) % 2147483647;
	return state % limit;
}

function makeOrder(id) {
	var items = [];
	for (var count = randomBelow(5); count >= 0; count--)
		items.push({ code: "part-" + randomBelow(400), price: randomBelow(9000) / 100 });
	return { id: id, customer: "customer" + randomBelow(300), items: items };
}

var revenue = {};
for (var batch = 0; batch < 60; batch++) {
	var orders = [];
	for (var id = 0; id < 500; id++)
		orders.push(makeOrder(id));
	JSON.parse(JSON.stringify(orders)).forEach(function (order) {
		order.items.forEach(function (item) {
			var family = /^part-(\d\d?)/.exec(item.code)[1];
			revenue[family] = (revenue[family] || 0) + item.price;
		});
	});
}

Object.keys(revenue).sort().forEach(function (family) {
	print(family, revenue[family].toFixed(2));
});
