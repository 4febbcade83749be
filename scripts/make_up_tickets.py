"""Write examples/made_up_tickets.csv. Every row is invented, and so is the noise in its labels."""

import csv
import random
from datetime import datetime, timedelta
from pathlib import Path

TEAMS = {
    "billing": (
        "I was charged twice for|please refund|the invoice has the wrong amount for|my card was declined for|"
        "we need a receipt for|the VAT number is missing on",
        "last month|our subscription|the annual plan|the extra seats|my order",
    ),
    "bugs": (
        "the app crashes when I open|there is an error on|nothing loads on|it freezes on|the export fails from|"
        "I get a blank screen on",
        "the dashboard|the settings page|a large report|the invoice page|my order",
    ),
    "account": (
        "I forgot the password for|I cannot log in to|please delete|how do I change the email on|"
        "the two-factor code never arrives for|add a colleague to",
        "my account|our workspace|the admin account|the dashboard|our subscription",
    ),
    "sales": (
        "can we get a quote for|is there a discount on|we would like a demo of|what is the price of|"
        "we want to upgrade to|do you offer a trial of",
        "the annual plan|the extra seats|the enterprise plan|fifty licences|a larger workspace",
    ),
    "shipping": (
        "the courier lost|where is|the tracking has not moved for|I want to change the address for|"
        "the box was damaged on|when will you deliver",
        "my order|the parcel|the replacement|our card reader|the return label",
    ),
}
VAGUE = "I have a question about|something is wrong with|can you help with"
OPENINGS, CLOSINGS = (
    ["", "", "Hello, ", "Urgent: ", "Hi team, ", "Again, "],
    ["", "", ".", ". Thanks!", ", please help"],
)

rng = random.Random(0)
with (Path(__file__).parents[1] / "examples" / "made_up_tickets.csv").open("w", newline="") as file:
    rows = csv.writer(file, lineterminator="\n")
    rows.writerow(["id", "opened", "plan", "seats", "message", "team"])
    for number in range(500):
        team = rng.choices(list(TEAMS), [5, 5, 4, 3, 3])[0]
        troubles, things = TEAMS[team]
        trouble = rng.choice((VAGUE if rng.random() < 0.2 else troubles).split("|"))
        message = f"{rng.choice(OPENINGS)}{trouble} {rng.choice(things.split('|'))}{rng.choice(CLOSINGS)}"
        opened = datetime(2025, 1, 6, 8) + timedelta(days=number // 3, minutes=rng.randrange(600))
        plan = rng.choices(["free", "pro", "business"], [1, 4, 4] if team == "billing" else [4, 3, 2])[0]
        seats = round(rng.lognormvariate(3 if team == "sales" else 1.5, 0.9)) + 1
        label = team if rng.random() > 0.02 else rng.choice(list(TEAMS))
        rows.writerow([1001 + number, f"{opened:%Y-%m-%d %H:%M}", plan, seats, message[0].upper() + message[1:], label])
