"""A small collection with model-labelled questions, to hold scores to their meaning."""

# name: (text, a question in its words, a question in other words)
ARTICLES = {
    "Annual leave": (
        "Full-time employees receive 25 days of paid annual leave each year. Up to five unused "
        "days may be carried over until the end of March.",
        "How many days of annual leave do employees get?",
        "How much vacation time can I take?",
    ),
    "Refunds": (
        "Customers can return any item within 30 days for a full refund. The money goes back to "
        "the original payment method within five working days.",
        "What is the refund policy for returned items?",
        "Can I get reimbursed for something I bought?",
    ),
    "Passwords": (
        "To reset your password, choose 'Forgot password' on the sign-in page and follow the link "
        "in the email. The link expires after one hour.",
        "how do I reset my password",
        "I can't log in to my account",
    ),
    "Travel expenses": (
        "Submit receipts for flights, hotels and meals within two weeks of a business trip. Your "
        "manager approves the claim, and it is paid with the next salary.",
        "When must I submit receipts after a business trip?",
        "getting back what I spent on airfare",
    ),
    "Sourdough": (
        "Feed the starter with equal weights of flour and water. When it has doubled, mix the "
        "dough, let it rise overnight and bake at 240 degrees for 40 minutes.",
        "How long should sourdough bake?",
        "making a loaf of bread at home",
    ),
    "Backups": (
        "The database is backed up every night at two o'clock. Backups are encrypted, copied to a "
        "second region and kept for 35 days.",
        "How long are database backups kept?",
        "Can lost data be restored from a snapshot?",
    ),
    "Photosynthesis": (
        "Green plants use sunlight to turn carbon dioxide and water into sugar, releasing oxygen. "
        "The reaction takes place in the chloroplasts of their leaves.",
        "How do plants turn sunlight into energy?",
        "how trees feed themselves from light",
    ),
    "Tyres": (
        "Check the tyre pressure monthly, when the tyres are cold. Replace a tyre once its tread "
        "is worn to 1.6 millimetres, or if the sidewall bulges.",
        "When should a worn tyre be replaced?",
        "are my car's wheels still safe to drive on",
    ),
    "Fire drill": (
        "When the fire alarm sounds, leave the building by the nearest stairs and gather in the "
        "car park. Do not use the lifts or stop to collect belongings.",
        "What should I do when the fire alarm goes off?",
        "emergency evacuation procedure",
    ),
    "Shipping": (
        "Orders placed before noon are shipped the same day. Standard delivery takes three to "
        "five days and is free for orders over 50 euros.",
        "How long does standard delivery take?",
        "When will my parcel arrive?",
    ),
    "Insulin": (
        "Insulin lowers blood sugar by helping cells absorb glucose. People with type 1 diabetes "
        "make none of their own and need daily injections.",
        "insulin and blood sugar",
        "treatment for diabetics",
    ),
    "Remote work": (
        "Staff may work from home up to three days a week. The company provides a laptop and a "
        "monitor, and contributes to the cost of broadband.",
        "Am I allowed to work from home?",
        "telecommuting rules",
    ),
}

# Several share a word with an article.
UNRELATED = [
    "Who won the football world cup in 1998?",
    "What is the capital of Mongolia?",
    "How do I tune a violin?",
    "best time of year to see penguins in Antarctica",
    "Why did the Roman empire fall?",
    "How many moons does Jupiter have?",
    "rules of castling in chess",
    "Who painted the ceiling of the Sistine Chapel?",
    "How deep is the water in the Mariana Trench?",
    "knitting pattern for a green scarf",
    "What do giraffes eat at night?",
    "lyrics of a sea shanty",
    "How long is the Great Wall of China?",
    "medieval castle siege weapons",
    "second movement of Beethoven's ninth symphony",
    "volcanic eruptions in Iceland",
]
