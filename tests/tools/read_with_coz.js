// Prints the curves that Coz's viewer would plot for a file, at its default of ten points, as JSON.
const fs = require("node:fs");
const vm = require("node:vm");

const viewer = {};
vm.runInNewContext(fs.readFileSync(process.argv[2], "utf8"), viewer);
const complain = (title, message) => {
	throw new Error(`${title}: ${message}`);
};
const text = fs.readFileSync(process.argv[3], "utf8");
const profile = new viewer.Profile(text, null, null, null, complain);
console.log(JSON.stringify(profile.getSpeedupData(10)));
