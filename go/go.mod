module hotseat

go 1.18
