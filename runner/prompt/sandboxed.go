package prompt

// NoCheckout follows the prompt of an agent in tier 1.
const NoCheckout = `

# There is no checkout

Whatever is said above, you have no files, no git history and no network. Work from the text of this message alone, and say what you could not check.
`
