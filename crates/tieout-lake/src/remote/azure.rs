//! The settings for Azure Storage, under the names that Azure's own tools use too.

use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};

/// A builder for `authority`, which is a container or `container@account.dfs.core.windows.net`.
pub fn builder(authority: &str, signature: &str) -> MicrosoftAzureBuilder {
    let variable = |name| std::env::var(name).ok();
    let connection = variable("AZURE_STORAGE_CONNECTION_STRING").unwrap_or_default();
    let part = |name: &str| {
        let mut parts = connection.split(';').filter_map(|part| part.split_once('='));
        parts.find(|part| part.0.trim().eq_ignore_ascii_case(name)).map(|part| part.1.trim().to_owned())
    };
    let suffixed = || Some(format!("https://{}.blob.{}", part("AccountName")?, part("EndpointSuffix")?));
    let mut builder = MicrosoftAzureBuilder::from_env().with_url(format!("az://{authority}"));
    for (key, value) in [
        (AzureConfigKey::AccountName, variable("AZURE_STORAGE_ACCOUNT").or_else(|| part("AccountName"))),
        (AzureConfigKey::AccessKey, variable("AZURE_STORAGE_KEY").or_else(|| part("AccountKey"))),
        (AzureConfigKey::SasKey, part("SharedAccessSignature")),
        (AzureConfigKey::Endpoint, part("BlobEndpoint").or_else(|| suffixed().filter(|_| !authority.contains('@')))),
        (AzureConfigKey::UseEmulator, part("UseDevelopmentStorage")),
    ] {
        if let Some(value) = value.filter(|_| builder.get_config_value(&key).is_none_or(|set| set == "false")) {
            builder = builder.with_config(key, value);
        }
    }
    if !signature.is_empty() {
        // A signature in the URL outranks every other credential.
        let place = [AzureConfigKey::AccountName, AzureConfigKey::Endpoint, AzureConfigKey::UseEmulator];
        let signed = MicrosoftAzureBuilder::new().with_url(format!("az://{authority}"));
        let kept = place.into_iter().filter_map(|key| Some((key, builder.get_config_value(&key)?)));
        builder = kept
            .chain([(AzureConfigKey::SasKey, signature.to_owned())])
            .fold(signed, |signed, (key, value)| signed.with_config(key, value));
    }
    let endpoint = builder.get_config_value(&AzureConfigKey::Endpoint).unwrap_or_default();
    builder.with_allow_http(endpoint.starts_with("http://"))
}
